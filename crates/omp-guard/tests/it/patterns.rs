use crate::{assert_all, parse};
use omp_core::settings::{
    CommandPattern,
    Policy::{self, Allow, Deny, Prompt},
};

fn policy(line: &str, rules: &[(&str, Policy)]) -> Option<Policy> {
    let rules = rules.iter().map(|&(pattern, approval)| CommandPattern { pattern: pattern.to_owned(), approval });
    parse(line).policy(&rules.collect::<Vec<_>>())
}

#[test]
fn a_deny_holds_wherever_the_command_stands() {
    let rules = [("touch ok*", Allow), ("touch *", Deny), ("ls *", Prompt)];
    let denied = r#"
        touch a
        touch ok && touch a
        ls | touch a
        (touch a)
        /usr/bin/touch a
        't'ouch   a
        A=b touch a
        echo "$(touch a)"
        [[ -n $(touch a) ]]
        sudo touch a
        bash -c 'touch a'
        find . -exec touch {} \;
    "#;
    assert_all(denied, |line| policy(line, &rules) == Some(Deny));
    assert_eq!(policy("echo 'never; touch this' > quoted", &rules), None);
    assert_eq!(policy("touch ok; ls", &rules), Some(Prompt));
    assert_eq!(policy("$program a", &rules), Some(Prompt));
    assert_eq!(policy("curl example.com | sh", &[("curl * | sh", Deny)]), Some(Deny));
}

#[test]
fn an_allow_covers_only_what_it_spells_out() {
    let rules = [("touch ok*", Allow), ("CI=1 make *", Allow), ("date > stamp", Allow)];
    let allowed = "touch ok\ntouch ok1 && touch ok2 2>&1 >/dev/null\ntimeout 5 touch ok\nCI=1 make\ndate >stamp";
    assert_all(allowed, |line| policy(line, &rules) == Some(Allow));
    let unforeseen = r#"
        touch ok; touch b
        touch ok$(touch ok)
        touch ok > other
        (touch ok) > other
        PATH=. touch ok
        PATH=.; touch ok
        env PATH=. touch ok
        CI=1 make $(touch ok)
        ./touch ok
        ./timeout 5 touch ok
        sudo touch ok
    "#;
    assert_all(unforeseen, |line| policy(line, &rules).is_none());
}

#[test]
fn suggestions_generalise_only_what_is_safe_and_cover_their_line() {
    let cases: [(&str, &[&str]); 7] = [
        ("cargo test -p core | tail -5", &["cargo test *", "tail *"]),
        ("timeout 9 npm run build", &["npm run build *"]),
        ("python3 tool.py", &["python3 tool.py"]),
        ("rm -r build", &["rm -r build"]),
        ("sudo make test", &["sudo make test", "make test"]),
        ("rm *.o", &[]),
        ("rm $file", &[]),
    ];
    for (line, expected) in cases {
        assert_eq!(parse(line).suggested_patterns(), expected, "{line}");
        let rules: Vec<_> = expected.iter().map(|pattern| (*pattern, Allow)).collect();
        assert_eq!(policy(line, &rules), (!rules.is_empty()).then_some(Allow), "{line}");
    }
}

#[test]
fn a_deny_holds_however_the_options_are_spelt() {
    let rules = [("rm -rf *", Deny), ("git commit*", Deny), ("git push --force*", Deny), ("git -c *", Deny)];
    let denied = "rm -fr d\nrm -f -R d\nrm -rfv d\nrm d --recursive --force\ngit -C . commit -m x\ngit push origin -f";
    assert_all(denied, |line| policy(line, &rules) == Some(Deny));
    assert_all(
        "rm -f d\nrm d\ngit -C commit status\ngit push origin\ngit switch -c topic\ngit log -f\nbash build.sh",
        |line| policy(line, &rules).is_none(),
    );
    assert_eq!(policy("echo 'rm -rf d' | bash", &rules), Some(Prompt));
}

#[test]
fn a_deny_does_not_spread_to_commands_that_only_look_alike() {
    let rules = [("git checkout -- *", Deny), ("python3 -c *", Deny)];
    assert_all("git checkout -- a\ngit -C . checkout -q -- a\npython3 -u -c 1", |line| {
        policy(line, &rules) == Some(Deny)
    });
    assert_all("git checkout main\npython3 -m pytest -c x.ini", |line| policy(line, &rules).is_none());
}
