use omp_discovery::{Rule, stream_rules::Watcher};
use serde_json::json;
use std::path::Path;

#[test]
fn an_ast_condition_fires_on_code_that_a_call_adds() {
    let text = "---\nastCondition: \"console.log($$$)\"\nscope: \"tool:edit(*.ts), tool:write(*.ts)\"\n---\nNo.";
    let rules = [Rule::parse("rule", Path::new("rule.md"), text).unwrap()];
    for (tool, arguments, fires) in [
        ("write", json!({"content": "console.log(\n1)", "path": "a.ts"}), true),
        ("write", json!({"path": "a.ts", "content": "// console.log(1)"}), false),
        ("write", json!({"path": "a.js", "content": "console.log(1)"}), false),
        ("edit", json!({"path": "a.ts", "old_string": "console.log(1)", "new_string": "x"}), false),
        ("edit", json!({"input": "[a.js#1A2B]\nPUT 1.=1:\n+x\n[b.ts#1A2B]\nPUT 1.=1:\n+console.log(1)"}), true),
        ("edit", json!({"input": "[a.js#1A2B]\nPUT 1.=1:\n+console.log(1)\n[b.ts#1A2B]\nPUT 1.=1:\n+x"}), false),
    ] {
        let mut watcher = Watcher::new(&rules).with_ast_matcher(omp_syntax::matches);
        assert!(watcher.tool(0, tool, &arguments.to_string()).is_empty());
        assert_eq!(watcher.end(0).len(), usize::from(fires), "{arguments}");
    }
}
