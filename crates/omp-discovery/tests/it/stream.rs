use crate::seeded;
use omp_discovery::{Rule, stream_rules::Watcher};
use proptest::prelude::*;
use serde_json::json;
use std::path::Path;

const BOX_LEAK: &str = "condition: \"Box::leak\\(\"\nscope: \"tool:edit(*.rs), tool:write(*.rs)\"";

fn watcher(frontmatter: &str) -> Watcher {
    Watcher::new(&[Rule::parse("rule", Path::new("rule.md"), &format!("---\n{frontmatter}\n---\nStop.")).unwrap()])
}

/// Whether the rule fires on the arguments of `tool`, or on prose if that is empty, sent in pieces of `size` characters.
fn fires(frontmatter: &str, tool: &str, stream: &str, size: usize) -> bool {
    let (mut watcher, mut fired) = (watcher(frontmatter), 0);
    for piece in stream.chars().collect::<Vec<_>>().chunks(size) {
        let delta: String = piece.iter().collect();
        let rules = if tool.is_empty() { watcher.text(0, &delta) } else { watcher.tool(0, tool, &delta) };
        fired += rules.len();
    }
    fired += watcher.finish().len();
    assert!(fired <= 1);
    fired == 1
}

#[test]
fn only_what_is_added_to_a_file_in_scope_fires() {
    let patch = |input: &str| json!({"input": input}).to_string();
    for (tool, arguments, expected) in [
        ("write", r#"{"content": "Box::leak\u0028x)", "path": "src/a.rs"}"#.to_owned(), true),
        ("write", json!({"path": "a.md", "content": "Box::leak(x)"}).to_string(), false),
        ("edit", json!({"path": "a.rs", "old_text": "Box::leak(x)", "new_text": "x"}).to_string(), false),
        ("edit", patch("[src/a.rs#1F]\nPUT 2.=2:\n+Box::leak(x)\n"), true),
        ("edit", patch("[a.md#1F]\nPUT 1.=1:\n+Box::leak(x)\n[a.rs#2E]\nPUT 1.=1:\n+x\n"), false),
        ("apply_patch", "*** Begin Patch\n*** Update File: a.rs\n-Box::leak(x)\n+x\n".to_owned(), false),
        ("apply_patch", "*** Begin Patch\n*** Add File: a.rs\n+Box::leak(x)".to_owned(), true),
        ("", "Box::leak(x)".to_owned(), false),
    ] {
        for size in [1, 5, 1000] {
            assert_eq!(fires(BOX_LEAK, tool, &arguments, size), expected, "{arguments}");
        }
    }
}

#[test]
fn prose_fires_before_it_ends_and_thinking_only_if_asked() {
    let mut watcher = watcher(r"condition: '(?i)probably\s+fine'");
    let text = format!("It is Probably  fine. {}", "And so on. ".repeat(6));
    assert!(watcher.thinking(0, &text).is_empty());
    assert_eq!(watcher.text(1, &text).len(), 1);
}

#[test]
fn long_matches_fire() {
    let filler = "é ".repeat(500);
    assert!(fires("condition: begin.*end", "", &format!("begin{filler}end\n{}", filler.repeat(9)), 7));
    assert!(fires("condition: begin.*", "", &format!("begin{}", filler.repeat(9)), 7));
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn any_chunking_gives_the_verdict_of_the_whole_text(
        before in 0..1500usize, word in "cat|cats|scat", after in 0..60usize, size in 1..90usize
    ) {
        let text = format!("{} {word} {}", "é😀\"\n".repeat(before), "x".repeat(after));
        let arguments = json!({"command": text}).to_string().replace('😀', r"\ud83d\ude00");
        prop_assert_eq!(fires(r"condition: \bcat\b", "", &text, size), word == "cat");
        prop_assert_eq!(fires(r"condition: \bcat\b", "bash", &arguments, size), word == "cat");
    }
}
