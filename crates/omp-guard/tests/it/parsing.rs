use crate::parse;
use omp_guard::{Place, Script};
use proptest::{prelude::*, test_runner::RngSeed};
use std::path::Path;

#[test]
fn bad_syntax_and_excess_are_errors() {
    let nested = |levels: usize| format!("{}true{}", "echo $(".repeat(levels), ")".repeat(levels));
    parse(&nested(4));
    let too_much = [nested(20), nested(10_000), "eval ".repeat(50) + "true", "x".repeat(2 << 20)];
    for text in too_much.iter().map(String::as_str).chain(["echo 'open", "if true; then"]) {
        assert!(Script::parse(text).is_err(), "{text:.40}");
    }
}

#[test]
fn a_commit_message_may_hold_any_punctuation() {
    parse("git commit -m \"$(cat <<'EOF'\nDon't crash\n\n1) on \"empty input\n2) on `None`\nEOF\n)\"");
}

const FRAGMENTS: [&str; 24] = [
    "rm ", "-rf ", "cd ", "env ", "find ", "-exec ", "xargs ", "sh -c ", "git ", "é", "x=", "$x", "$(", ")", "{", "}",
    ",", "'", "\"", " ", "; ", "| ", "> ", "--",
];

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn nothing_is_both_read_only_and_harmful(fragments in prop::collection::vec(prop::sample::select(FRAGMENTS.to_vec()), 0..10)) {
        let (cwd, home) = (Path::new("/no/such/project"), Path::new("/no/such/home"));
        let place = Place { cwd, home, roots: &[], env: &|_| None };
        if let Ok(script) = Script::parse(&fragments.concat()) {
            let harmless = script.danger(&place).is_none() && script.targets(&place).is_empty();
            prop_assert!(harmless || !script.is_read_only());
        }
    }
}
