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

/// The file after a call that succeeds, or the error of one that leaves it as it was.
async fn after(tool: &str, before: &[u8], mut args: serde_json::Value) -> Result<Vec<u8>, String> {
    let bench = Bench::new();
    bench.put("a", before);
    bench.read("a").await;
    args["path"] = "a".into();
    let result = bench.call(tool, args).await;
    assert!(result.is_ok() || bench.bytes("a") == before);
    result.map(|_| bench.bytes("a"))
}

async fn replaced(before: impl AsRef<[u8]>, old: &str, new: &str) -> Result<Vec<u8>, String> {
    after("edit", before.as_ref(), json!({"old_string": old, "new_string": new})).await
}

async fn patched(before: &str, hunks: &str) -> Result<String, String> {
    let input = format!("*** Begin Patch\n*** Update File: a\n{hunks}\n*** End Patch");
    after("edit", before.as_bytes(), json!({"input": input})).await.map(|bytes| String::from_utf8(bytes).unwrap())
}

#[tokio::test]
async fn replace_keeps_the_form_of_the_lines_between_its_changes() {
    assert_eq!(
        replaced("a\r\nb\nc\r\nd\ne\r\n", "a\nb\nc\nd\ne", "A\nb\nc\nd\nE").await.unwrap(),
        b"A\r\nb\nc\r\nd\nE\r\n"
    );
    assert_eq!(replaced("1\n“x”\n2\n", "1\n\"x\"\n2", "3\n\"x\"\n4").await.unwrap(), "3\n“x”\n4\n".as_bytes());
    assert_eq!(
        replaced("f:\n    if a:\n      b\n", "if a:\n  b\nc", "").await.map_err(|it| it.contains("2:    if a:")),
        Err(true)
    );
    assert_eq!(replaced("f:\n  a\n  b\n", "a\nb", "a\nc\nb").await.unwrap(), b"f:\n  a\n  c\n  b\n");
}

#[tokio::test]
async fn one_bad_byte_leaves_a_file_utf8() {
    let with_bad_byte = |text: &str| [text.as_bytes(), b"x\x99y\n"].concat();
    assert_eq!(replaced(with_bad_byte("café 中文\n"), "café", "í标").await.unwrap(), with_bad_byte("í标 中文\n"));
    assert_eq!(replaced(with_bad_byte("one\n"), "one", "✓").await.unwrap(), with_bad_byte("✓\n"));
}

#[tokio::test]
async fn write_keeps_what_the_model_cannot_see() {
    let written = async |before: &[u8], content: &str| after("write", before, json!({"content": content})).await;
    assert_eq!(written(b"\xef\xbb\xbfa\r\nb\r\n", "a\nnew\nb\n").await.unwrap(), b"\xef\xbb\xbfa\r\nnew\r\nb\r\n");
    assert_eq!(written(b"caf\xe9 cr\xe8me\n1\n", "café crème\n2\n").await.unwrap(), b"caf\xe9 cr\xe8me\n2\n");
    assert_eq!(written(b"caf\xe9 cr\xe8me\n", "🎉").await.unwrap(), "🎉".as_bytes());
    assert_eq!(written(b"1\nx\x99\n", "2\nx\u{fffd}\n").await.unwrap(), b"2\nx\x99\n");
}

#[tokio::test]
async fn no_edit_saves_line_numbers_or_the_mark_of_a_cut() {
    let file = "one\ntwo\nthree\n";
    assert!(replaced(file, "two\nthree", "2:TWO\n3:three").await.unwrap_err().contains("read's output"));
    assert!(replaced(file, "two", "tw[… line cut; read a:2@2 for more]").await.unwrap_err().contains("mark of cut"));
    assert!(after("write", file.as_bytes(), json!({"content": "1:one\n2:two\nfour"})).await.is_err());
    assert!(replaced(file, "two", "2:30 lunch").await.is_ok());
}

#[tokio::test]
async fn a_patch_is_taken_if_it_has_one_meaning_and_only_then() {
    let file = "class A:\n  def run(self, a):\n    x = 1\nclass B:\n  def run(self, a):\n    x = 1\n    say(“hi”, 1)\n";
    assert!(patched(file, "@@ def run(self, a):\n-    x = 1\n+    x = 2").await.unwrap_err().contains("lines 3 and 6"));
    assert_eq!(
        patched(file, "@@ class A:\n@@ def run(self, a):\n-x = 1\n+x = 2").await.unwrap(),
        file.replacen("= 1", "= 2", 1)
    );
    let out_of_order = "@@\n-    say(\"hi\", 1)\n+    say(\"hi\", 2)\n@@\n-class A:\n+class C:";
    assert_eq!(patched(file, out_of_order).await.unwrap(), file.replace(", 1)", ", 2)").replace("A:", "C:"));
    let faults = patched(file, "@@\n-class  Z:\n+\n@@\n-x=1\n-say(“hi”,1)\n+").await.unwrap_err();
    assert!(faults.contains("hunk 1") && faults.contains("6:    x = 1"), "{faults}");
}

#[tokio::test]
async fn hashline_shows_what_it_removed_and_appends_without_a_tag() {
    let bench = Bench::new();
    bench.put("a", "a\nb\nc\nd\ne\n");
    let result = bench.edit(format!("{}\nPUT 1.=4:\n+x", bench.header("a").await)).await.unwrap();
    assert!(result.ends_with("\n-a\n-… 2 more\n-d\n1:x\n2:e"), "{result}");
    assert!(bench.edit("[a]\nCUT 1.=1".into()).await.unwrap_err().contains(&bench.header("a").await));
    bench.edit("[a]\nPUT >$:\n+f".into()).await.unwrap();
    assert_eq!(bench.bytes("a"), b"x\ne\nf\n");
}

#[tokio::test]
async fn generosity_never_changes_what_was_meant() {
    let file = "def f():\n    x = 1\ndef g():\n    y = 1\n";
    assert_eq!(patched(file, "@@\n-x = 1\n+    x = 2").await.unwrap(), file.replace("x = 1", "x = 2"));
    assert!(patched(file, "@@ def other():\n-    x = 1\n+    x = 2").await.unwrap_err().contains("no line has"));
    let inserted = patched(file, "@@\n-    y = 1\n+    y = 2\n@@ def f():\n+    first()").await.unwrap();
    assert_eq!(inserted, "def f():\n    first()\n    x = 1\ndef g():\n    y = 2\n");
    assert!(replaced("  a\n  b\n", "a\nb", "  c\n  d").await.is_err());
    assert_eq!(replaced(b"it\x92s ok\n", "it’s", "it’ll be").await.unwrap(), b"it\x92ll be ok\n");
}

#[tokio::test]
async fn a_lone_carriage_return_does_not_shift_the_new_numbers() {
    let bench = Bench::new();
    bench.put("a", "1%\r2%\nold\n");
    let result = bench.call("edit", json!({"path": "a", "old_string": "old", "new_string": "new"})).await.unwrap();
    assert!(result.ends_with("\n2:new"), "{result}");
}

#[tokio::test]
async fn a_hunk_stays_in_its_scope_and_indents_all_of_its_lines_alike() {
    let file = "def f():\n    x = 1\ndef g():\n    x = 1\n";
    let out_of_order = patched(file, "@@ def g():\n+    # g\n@@ def f():\n-    x = 1\n+    x = 2").await.unwrap();
    assert_eq!(out_of_order, "def f():\n    x = 2\ndef g():\n    # g\n    x = 1\n");
    let unmarked = patched("def f():\n    return 1\n", "@@\n    return 1\n+def g():\n+    pass").await.unwrap();
    assert_eq!(unmarked, "def f():\n    return 1\ndef g():\n    pass\n");
    for added in ["c = 3", "    c = 3"] {
        let hunk = format!("@@\n-a = 1\n+a = 5\n b = 2\n+{added}\n return a");
        let edited = patched("def f():\n    a = 1\n    b = 2\n    return a\n", &hunk).await.unwrap();
        assert_eq!(edited, "def f():\n    a = 5\n    b = 2\n    c = 3\n    return a\n");
    }
}

#[tokio::test]
async fn write_sheds_a_files_form_only_after_the_model_was_told_of_it() {
    let (bench, old) = (Bench::new(), b"\xef\xbb\xbfa\r\n");
    bench.put("a", old);
    for (said, left) in [("keeps its BOM", &old[..]), ("now in UTF-8", b"a\n")] {
        assert!(bench.call("write", json!({"path": "a", "content": "a\n"})).await.unwrap().contains(said));
        assert_eq!(bench.bytes("a"), left);
    }
}

#[tokio::test]
async fn the_tag_after_an_edit_is_the_files_even_if_that_sways_the_guess_at_its_encoding() {
    let bench = Bench::new();
    bench.put("a", ["“b”\n".as_bytes(), b"caf\xe9\n"].concat());
    let result = bench.edit(format!("{}\nCUT 1.=1", bench.header("a").await)).await.unwrap();
    assert!(result.starts_with(&bench.header("a").await), "{result}");
}
