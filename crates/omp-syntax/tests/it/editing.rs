use crate::bench::Bench;
use omp_syntax::Syntax;
use omp_tools::{Grammars, Options};
use std::{path::Path, sync::Arc};

fn bench() -> Bench {
    Bench::with(Options { grammars: Some(Arc::new(Syntax)), ..Options::default() }, Vec::new())
}

#[test]
fn a_block_is_the_whole_construct_that_starts_on_the_line() {
    for (path, text, first, last) in [
        ("a.py", "def f():\n    if a:\n        b\n    else:\n        c\n    d\n", 2, Some(5)),
        ("a.py", "def f():\n    a\n    b\n", 2, None),
        ("a.py", "@cached\ndef f():\n    a\n\n\nb\n", 1, Some(3)),
        ("a.RS", "#[test]\n// why\nfn f() {\nlet a = \"\n}\";\n}\nfn g() {}\n", 1, Some(6)),
        ("a.go", "package p\n\nfunc f() {\n\tif a {\n\t\tb()\n\t}\n\tc()\n}\n", 4, Some(6)),
        ("a.yml", "a:\r\n  b: 1\r\n  c: 2\r\nd: 3\r\n", 1, Some(3)),
        ("a.txt", "a {\n}\n", 1, None),
    ] {
        assert_eq!(Syntax.block_end(Path::new(path), text, first), last, "{text}");
    }
}

#[tokio::test]
async fn only_the_change_that_breaks_the_parse_is_warned_of() {
    let bench = bench();
    bench.put("a.rs", (0..20).map(|n| format!("fn f{n}() {{\n    a();\n}}\n\n")).collect::<Vec<_>>().concat());
    assert!(!bench.edit("a.rs", "PUT 42.=42:\n+    b();").await.unwrap().contains("Warning"));
    assert!(bench.edit("a.rs", "PUT 42.=42:\n+    b(;").await.unwrap().contains("syntax error"));
    assert!(!bench.edit("a.rs", "PUT 2.=2:\n+    c(;").await.unwrap().contains("Warning"));
    bench.put("a.json", "{\"a\": 1}\n");
    assert!(bench.write("a.json", "{\"a\": 1\n").await.unwrap().contains("syntax error"));
}

#[tokio::test]
async fn a_long_file_ends_in_an_outline_unless_a_range_is_given() {
    let bench = bench();
    let padding = "x = 1\n".repeat(600);
    bench.put("a.py", format!("def early():\n    pass\n{padding}class Late:\n    def method(self):\n        pass\n"));
    let shown = bench.read("a.py").await.unwrap();
    assert!(shown.ends_with("rest:\n603-605 class Late:\n604-605     def method(self):"), "{shown}");
    assert!(!bench.read("a.py:1").await.unwrap().contains("Late"));
}
