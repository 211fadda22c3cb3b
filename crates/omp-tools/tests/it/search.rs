//! What `grep` remembers between searches never changes what it finds.

use crate::bench::Bench;
use proptest::{prelude::*, strategy::ValueTree, test_runner::TestRunner};
use serde_json::json;
use std::time::Duration;

#[tokio::test]
async fn repeated_searches_find_what_a_fresh_one_does() {
    let (bench, mut runner) = (Bench::new(), TestRunner::deterministic());
    let mut sample = |regex: &str| regex.new_tree(&mut runner).unwrap().current();
    for n in 0..40 {
        bench.put(&format!("f{n}"), sample("([abkKé\u{212a}_.]{0,12}\r?\n){1,4}"));
    }
    bench
        .put("utf16", [0xFF, 0xFE].into_iter().chain("kabak\n".bytes().flat_map(|byte| [byte, 0])).collect::<Vec<_>>());
    bench.put("long", format!("{}across\n", "x".repeat((64 << 10) - 3)));
    bench.put("changes", "before\n");
    // Only files that have been left alone for a while are remembered.
    tokio::time::sleep(Duration::from_millis(3100)).await;
    let grep =
        async |pattern: &str, case: bool| bench.call("grep", json!({"pattern": pattern, "case": case})).await.unwrap();
    assert_eq!(grep("nowhere", true).await, "No matches found");

    let piece = r"([abké_]{1,4}|\\w|\\\.|\.|\[ak\]|\(abk\|k_a\)|\(kab\)\?|[ab][*+?])";
    for round in 0..200 {
        let (pattern, case) = (sample(&format!("{piece}{{1,3}}[abk]{{3}}")), round % 2 == 0);
        // A choice that never matches, and has no text to look for, has every file read.
        assert_eq!(grep(&pattern, case).await, grep(&format!(r"{pattern}|\b\B"), case).await, "{pattern}");
    }
    assert!(grep("kabak", true).await.contains("[utf16"));
    assert!(grep("across", true).await.contains("[long"));

    let file = std::fs::File::options().write(true).open(bench.path("changes")).unwrap();
    let modified = file.metadata().unwrap().modified().unwrap();
    std::io::Write::write_all(&mut &file, b"behind").unwrap();
    file.set_modified(modified).unwrap();
    assert!(grep("behind", true).await.contains("*1:behind"));
}

#[tokio::test]
async fn only_the_broken_alternative_is_taken_as_text() {
    let bench = Bench::new();
    bench.put("a", "import x\nmain(1)\n");
    let found = bench.call("grep", json!({"pattern": "^import|main("})).await.unwrap();
    assert!(found.contains("*1:import x\n*2:main(1)") && found.contains("`main(` is no valid regex"), "{found}");
}

#[tokio::test]
async fn a_kept_listing_never_hides_a_change() {
    let changes: [(&str, &str, &[&str]); 4] = [
        ("deep/er/new", "needle", &["deep/er/new", "deep/hit"]),
        ("deep/.gitignore", "nothing", &["deep/hit", "deep/ignored"]),
        (".git/info/exclude", "hit", &[]),
        ("deep/er/.ignore", "x", &["deep/hit"]),
    ];
    let benches = changes.map(|_| Bench::new());
    for bench in &benches {
        for (name, text) in [
            ("deep/hit", "needle"),
            ("deep/ignored", "needle"),
            ("deep/.gitignore", "ignored"),
            (".git/info/exclude", ""),
            ("deep/er/0", ""),
        ] {
            bench.put(name, text);
        }
        (1..1000).for_each(|n| std::fs::write(bench.path(&format!("deep/er/{n}")), "").unwrap());
    }
    // Only what has been left alone for three seconds is remembered.
    tokio::time::sleep(std::time::Duration::from_millis(3100)).await;
    for (bench, (name, text, expected)) in benches.iter().zip(changes) {
        let hits = async || {
            let found = bench.call("grep", json!({"pattern": "needle"})).await.unwrap();
            found
                .lines()
                .filter_map(|line| Some(line.strip_prefix('[')?.split_once('#')?.0.to_owned()))
                .collect::<Vec<_>>()
        };
        assert_eq!([hits().await, hits().await], [["deep/hit"]; 2]);
        std::fs::write(bench.path(name), text).unwrap();
        assert_eq!(hits().await, expected, "{name}");
    }
}

#[tokio::test]
async fn grep_finds_what_read_shows_in_any_encoding_and_takes_paths_as_a_list() {
    let bench = Bench::new();
    bench.put("latin", b"caf\xe9 cr\xe8me\n");
    bench.put("utf8", "café\n");
    bench.put("other", "café\n");
    for paths in [json!(["latin", "utf8"]), json!("latin, utf8"), json!("latin;utf8")] {
        let found = bench.call("grep", json!({"pattern": "café", "path": paths})).await.unwrap();
        assert!(found.contains("*1:café crème") && found.contains("[utf8#") && !found.contains("other"), "{found}");
    }
}
