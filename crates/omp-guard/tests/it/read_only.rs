use crate::{assert_all, parse};

#[test]
fn looking_is_read_only() {
    let looking = r#"
        ls -la ~ 2>/dev/null
        cd src && cat *.rs | grep -n "$USER" | sort | uniq -c | head
        rg --pretty foo 2>&1
        git status --short; git -C src log --oneline -5; git diff HEAD
        git branch -a
        git --version
        echo "$(pwd)" >&2
        sed -n '1,20p;/fn main/,$p' a.rs
        sed -E 's/w+/e/g' a.rs
        awk -F: '{print $1, $2}' a
        find . -name '*.rs' -exec wc -l {} +
        find . -type f | xargs grep -l foo
        for f in *.md; do wc -l "$f"; done
        LC_ALL=C timeout 5 bash -c 'ls'
        diff <(ls a) <(ls b)
    "#;
    assert_all(looking, |line| parse(line).is_read_only());
}

#[test]
fn whatever_might_write_is_not() {
    let writing = r#"
        echo x > a
        echo x >& a
        ls &> a
        { ls; } >> a
        ls | tee a
        echo $(touch a)
        cat <(touch a)
        ./ls
        PATH=. ls
        $program
        sed -ni p a
        sed -n 'w b' a
        sed 's/a/b/w c' a
        sed -n $flags p a
        awk '{print > "b"}' a
        awk 'BEGIN {system("touch b")}'
        find . -delete
        find . -exec touch {} +
        ls | xargs rm
        sort -ro b a
        sort --out=b a
        uniq a b
        rg --pre ./tool foo
        git branch topic
        git stash
        git diff --output=a
        git -c core.pager=tool log
        x='1 touch a'; timeout $x ls
        bash script.sh
        cargo check
    "#;
    assert_all(writing, |line| !parse(line).is_read_only());
}
