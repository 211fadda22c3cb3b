use crate::bench::Bench;
use omp_tools::Options;
use serde_json::{Value, json};

fn bench() -> Bench {
    Bench::with(Options::default(), omp_syntax::tools())
}

fn rewrite(pattern: &str, out: &str, path: &str) -> Value {
    json!({"ops": [{"pat": pattern, "out": out}], "paths": [path]})
}

#[test]
fn every_language_has_its_grammar() {
    for (path, pattern, text) in [
        ("a.sh", "echo $A", "echo hi\n"),
        ("a.c", "run($A)", "int main() { run(1); }"),
        ("a.hpp", "run($A)", "int main() { run(1); }"),
        ("a.css", "a { color: $A; }", "a { color: red; }"),
        ("a.go", "fmt.Println($A)", "package p\nfunc f() { fmt.Println(1) }\n"),
        ("a.html", "<b>$A</b>", "<p><b>x</b></p>"),
        ("a.java", "run($A)", "class A { void f() { run(1); } }"),
        ("a.js", "run($A)", "run(1)"),
        ("a.json", "[$A]", "{\"a\": [1]}"),
        ("a.lua", "run($A)", "run(1)"),
        ("a.php", "run($A)", "<?php run(1);"),
        ("a.py", "run($A)", "run(1)"),
        ("a.rb", "run($A)", "run(1)"),
        ("a.rs", "$A.unwrap()", "fn f() { a.b().unwrap(); }"),
        ("a.ts", "run($A)", "run(1 as number)"),
        ("a.tsx", "run($A)", "run(<b/>)"),
        ("a.yaml", "a: $A", "a: 1\nb: 2\n"),
    ] {
        assert!(omp_syntax::matches(pattern, path, text), "{path}");
    }
    assert!(!omp_syntax::matches("run($A)", "a.swift", "run(1)"));
}

#[tokio::test]
async fn hits_are_code_and_can_be_edited_without_a_read() {
    let bench = bench();
    bench.put("src/a.ts", "// get(1)\nconst s = 'get(2)';\nget(\n  3\n);\n");
    bench.put("src/b.json", "{}");
    let found = bench.call("ast_grep", json!({"pat": "get($$$)", "path": "src"})).await.unwrap();
    let (header, rows) = found.split_once('\n').unwrap();
    assert_eq!(rows, "*3:get(\n*4:  3\n*5:);");
    bench.call("edit", json!({"input": format!("{header}\nCUT 3.=5")})).await.unwrap();
    assert_eq!(bench.text("src/a.ts"), "// get(1)\nconst s = 'get(2)';\n");
}

#[tokio::test]
async fn many_matches_are_paged() {
    let bench = bench();
    bench.put("a.py", "get(1)\n".repeat(52));
    assert!(bench.call("ast_grep", json!({"pat": "get($A)"})).await.unwrap().ends_with("skip:50]"));
    let rest = bench.call("ast_grep", json!({"pat": "get($A)", "skip": 50})).await.unwrap();
    assert!(rest.ends_with("]\n*51:get(1)\n*52:get(1)"), "{rest}");
}

#[tokio::test]
async fn a_search_that_could_find_nothing_is_an_error() {
    let bench = bench();
    bench.put("a.py", "a\n");
    bench.put("a.txt", "a\n");
    assert!(bench.call("ast_grep", json!({"pat": "a\nb", "path": "a.py"})).await.unwrap_err().contains("whole piece"));
    assert!(bench.call("ast_grep", json!({"pat": "a", "path": "a.txt"})).await.unwrap_err().contains("languages"));
}

#[tokio::test]
async fn a_rewrite_reaches_nested_matches_and_keeps_the_files_form() {
    let bench = bench();
    bench.put("src/a.ts", "\u{feff}// swap(a, b)\r\n\tswap(swap(1, 2), 'é');\r\n");
    let args = rewrite("swap($A, $B)", "turn($B,\n$A)", "src");
    assert_eq!(bench.tool("ast_edit").preview(&args, &bench.context).await.len(), 1);
    let output = bench.tool("ast_edit").run(args, &bench.context).await.unwrap();
    assert!(output.details["diff"].as_str().unwrap().contains("+\tturn('é',"));
    assert_eq!(bench.text("src/a.ts"), "\u{feff}// swap(a, b)\r\n\tturn('é',\r\n\tturn(2,\r\n\t1));\r\n");
}

#[tokio::test]
async fn a_moved_capture_is_indented_anew_but_not_its_strings() {
    let bench = bench();
    bench.put("a.js", "run(() => {\n  say(`a\nb`);\n});\n");
    bench.call("ast_edit", rewrite("run($F)", "later(\n  $F\n)", "a.js")).await.unwrap();
    assert_eq!(bench.text("a.js"), "later(\n  () => {\n    say(`a\nb`);\n  }\n);\n");
}

#[tokio::test]
async fn nothing_changes_unless_everything_can() {
    let bench = bench();
    bench.put("a.py", "old(1)\n");
    bench.put("b.py", b"old('d\xe9j\xe0 vu, tr\xe8s \xe9l\xe9gant')\n");
    assert!(bench.call("ast_edit", rewrite("old($A)", "new($B)", ".")).await.unwrap_err().contains("$B"));
    let unfit = bench.call("ast_edit", rewrite("old($A)", "new($A, '🎉')", ".")).await.unwrap_err();
    assert!(unfit.contains("cannot hold"), "{unfit}");
    assert_eq!(bench.text("a.py"), "old(1)\n");
    let access = bench.tool("ast_edit").access(&rewrite("a", "b", "a.py"), &bench.context.workspace);
    assert_eq!(access.writes, [bench.path("a.py")]);
}

#[tokio::test]
async fn a_hidden_file_changes_only_where_the_gate_is_told_of_it() {
    let bench = bench();
    bench.put("a.js", "old(1)\n");
    bench.put(".omp/hook.js", "old(1)\n");
    assert!(bench.call("ast_edit", rewrite("old($A)", "now($A)", ".")).await.unwrap().contains(".omp/hook.js"));
    assert_eq!([bench.text("a.js"), bench.text(".omp/hook.js")], ["now(1)\n", "old(1)\n"]);
    bench.call("ast_edit", rewrite("old($A)", "now($A)", ".omp/hook.js")).await.unwrap();
    assert_eq!(bench.text(".omp/hook.js"), "now(1)\n");
}
