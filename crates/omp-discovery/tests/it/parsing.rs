use crate::seeded;
use omp_discovery::{commands::Arguments, frontmatter::Document};
use proptest::prelude::*;

#[test]
fn values_are_read_as_people_type_them() {
    for (typed, meant) in [
        ("Use when: SQL, issue #12", "Use when: SQL, issue #12"),
        (">\n  two\n  lines", "two lines"),
        ("|-\n  two\n  lines", "two\nlines"),
        ("'It''s' # why", "It's"),
        (r#""Box::leak\(""#, r"Box::leak\("),
        ("\"Quoted\" start", "\"Quoted\" start"),
        ("[file] [extra]", "[file] [extra]"),
    ] {
        let text = format!("---\nkey: {typed}\nmeta:\n  key: nested\n---\nkey: body");
        assert_eq!(Document::parse(&text).text("key").as_deref(), Some(meant));
    }
    for typed in ["a, {b,c}", "[a, '{b,c}']", "\n- a\n- \"{b,c}\"", "\"a\",\"{b,c}\"", "\"a, {b,c}\""] {
        let text = format!("---\nmy-key: {typed}\n---\n");
        assert_eq!(Document::parse(&text).list("myKey"), ["a", "{b,c}"]);
    }
}

#[test]
fn a_comment_in_a_list_ends_with_its_line_and_never_starts_in_quotes() {
    for typed in ["['a # b', c] # why", "[\n  \"a # b\", # why\n  c # it's so\n  ]"] {
        let text = format!("---\nkey: {typed}\n---\n");
        assert_eq!(Document::parse(&text).items("key"), ["a # b", "c"]);
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn quoted_values_come_back_whole(values in prop::collection::vec("[ -~é]{0,20}x", 1..4)) {
        let (one, all) = (serde_json::to_string(&values[0]).unwrap(), serde_json::to_string(&values).unwrap());
        let text = format!("---\none: {one}\nall: {all}\n---\nbody");
        let document = Document::parse(&text);
        prop_assert_eq!(document.text("one"), Some(values[0].clone()));
        prop_assert_eq!(document.items("all"), values);
    }

    #[test]
    fn no_value_disturbs_its_neighbours(value in r#"[a-zé:,'"\\\[\]{}#>| -]{0,30}"#) {
        let text = format!("---\nbefore: 1\nkey: {value}\nafter: 2\n---\nbody");
        let document = Document::parse(&text);
        prop_assert!(document.list("key").iter().all(|item| !item.is_empty()));
        prop_assert_eq!([document.list("before"), document.list("after")].concat(), ["1", "2"]);
        prop_assert_eq!(document.body, "body");
    }

    #[test]
    fn quotes_group_words(words in prop::collection::vec("[a-zé$' ]{0,8}", 0..6)) {
        let typed: Vec<_> = words.iter().map(|word| format!("\"{word}\"")).collect();
        prop_assert_eq!(Arguments::split(&typed.join(" ")), Arguments { all: words.join(" "), words });
    }

    #[test]
    fn splitting_loses_nothing_but_quotes(typed in "[aé'\" \n]{0,30}") {
        let quotes = ['"', '\''];
        prop_assert_eq!(Arguments::split(&typed).all.replace(quotes, ""), typed.trim().replace(quotes, ""));
    }
}
