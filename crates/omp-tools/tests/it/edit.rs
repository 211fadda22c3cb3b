use crate::bench::Bench;
use serde_json::json;

#[tokio::test]
async fn a_block_moves_between_files_and_the_result_has_new_numbers() {
    let bench = Bench::new();
    bench.put("a.py", "def f():\n    return 1\nKEPT = 1\n");
    bench.put("b.py", "FIRST = 1");
    let (a, b) = (bench.header("a.py").await, bench.header("b.py").await);
    let result = bench.edit(format!("{a}\nCUT 1* @f\n{b}\nPUT >$ @f\nMV lib/c.py")).await.unwrap();
    assert_eq!(bench.bytes("a.py"), b"KEPT = 1\n");
    assert_eq!(bench.bytes("lib/c.py"), b"FIRST = 1\ndef f():\n    return 1");
    assert!(result.contains("3:    return 1") && result.contains(&bench.header("lib/c.py").await), "{result}");
}

#[tokio::test]
async fn a_stale_tag_follows_moved_lines_and_never_changed_ones() {
    let bench = Bench::new();
    bench.put("a", "1\n2\n3\n4\n5\n6\n");
    let header = bench.header("a").await;
    bench.put("a", "new\n1\nmine\n3\n4\n5\n6\n");
    assert!(bench.edit(format!("{header}\nPUT 2.=2:\n+x")).await.unwrap_err().contains("3:mine"));
    bench.edit(format!("{header}\nPUT 5.=5:\n+five")).await.unwrap();
    assert!(bench.call("write", json!({"path": "a", "content": "x"})).await.unwrap_err().contains("changed since"));
    assert_eq!(bench.bytes("a"), b"new\n1\nmine\n3\n4\nfive\n6\n");
}

#[tokio::test]
async fn one_bad_section_changes_no_file() {
    let bench = Bench::new();
    bench.put("a", "1\n2\n");
    bench.put("b", "1\n");
    let (a, b) = (bench.header("a").await, bench.header("b").await);
    for bad in [format!("{b}\nCUT 4.=5"), "CUT 1.=2".to_owned(), "PUT 2.=2:".to_owned(), "-2".to_owned()] {
        assert!(bench.edit(format!("{a}\nPUT 1.=1:\n+x\n{bad}")).await.is_err(), "{bad}");
    }
    assert_eq!(bench.bytes("a"), b"1\n2\n");
}

#[tokio::test]
async fn replace_changes_only_what_differs_and_refuses_doubt() {
    let bench = Bench::new();
    bench.put("a", "say “hi” 1 \r\nx\nx\n");
    let replace = |old: &str, new: &str| json!({"file_path": "a", "edits": [{"oldText": old, "newText": new}]});
    assert!(bench.call("edit", replace("x", "y")).await.unwrap_err().contains("lines 2, 3"));
    bench.call("edit", replace("\"hi\" 1\nx", "\"hi\" 2\nx")).await.unwrap();
    assert_eq!(bench.bytes("a"), "say “hi” 2 \r\nx\nx\n".as_bytes());
}

#[tokio::test]
async fn broken_bytes_survive_and_unfit_characters_are_refused() {
    let bench = Bench::new();
    let replace = |old: &str, new: &str| json!({"path": "a", "old_string": old, "new_string": new});
    bench.put("a", b"\xef\xbb\xbfa\xe6b\x99c\n");
    bench.call("edit", replace("b", "é")).await.unwrap();
    assert_eq!(bench.bytes("a"), b"\xef\xbb\xbfa\xe6\xc3\xa9\x99c\n");
    bench.put("a", b"caf\xe9 cr\xe8me\nport=80\n");
    assert!(bench.call("edit", replace("80", "🎉")).await.unwrap_err().contains("cannot hold"));
}
