use crate::*;

fn hooks(project: &Project, hooks: &[(&str, &str, &str)]) {
    let group = |(event, matcher, command): &(&str, &str, &str)| {
        ((*event).to_owned(), json!([{ "matcher": matcher, "hooks": [{ "type": "command", "command": command }] }]))
    };
    project.write(
        ".claude/settings.json",
        json!({ "hooks": hooks.iter().map(group).collect::<serde_json::Map<_, _>>() }).to_string(),
    );
}

#[test]
fn claude_code_hooks_block_comment_add_context_and_keep_the_model_going() {
    let project = project();
    hooks(
        &project,
        &[
            (
                "PreToolUse",
                "Edit|Write",
                r#"if grep -q '"file_path":"[^"]*\.lock"'; then echo GENERATED >&2; exit 2; fi"#,
            ),
            ("PostToolUse", "Bash", r#"echo '{"hookSpecificOutput":{"additionalContext":"AFTER-BASH"}}'"#),
            ("UserPromptSubmit", "", "echo ON-BRANCH"),
            ("Stop", "", r#"grep -q '"stop_hook_active":true' || { echo RUN-THE-TESTS >&2; exit 2; }"#),
        ],
    );
    let results = project.results_of(&[], [write("a.lock", "x"), write("a.txt", "x"), bash("true")]);
    assert!(results[0].contains("GENERATED") && results[2].contains("AFTER-BASH"), "{results:?}");
    assert_eq!(project.shell("echo *"), "a.txt\n");
    assert_in_order(&project.model.last().user(), &["ON-BRANCH", "go", "RUN-THE-TESTS"]);
    assert_eq!(project.model.requests().len(), 5);
}

#[test]
fn an_untrusted_projects_hooks_do_not_run_not_even_after_a_reload() {
    let mut project = project();
    project.set_env("OMP_TRUST_PROJECT", None);
    hooks(&project, &[("UserPromptSubmit", "", "touch ran")]);
    project.run(&["-p", "/reload-plugins", "go"]);
    assert!(!project.has("ran"));

    project.run(&["trust"]);
    project.model.script([bash("sed -i s/ran/changed/ .claude/settings.json")]);
    let done = project.try_run(&["-p", "--yolo", "go", "/reload-plugins", "again"]);
    assert!(
        done.stderr.contains("changed since it was trusted") && project.has("ran") && !project.has("changed"),
        "{done:?}"
    );
}

#[test]
fn deeper_notes_and_glob_rules_arrive_once_with_the_first_file_that_they_are_about() {
    let project = project();
    project.write("db/AGENTS.md", "DEEP-NOTES");
    project.write("db/a.sql", "select 1;\n");
    project.write(".omp/rules/sql.md", "---\ndescription: about SQL\nglobs: ['**/*.sql']\n---\nSQL-RULE\n");
    let results = project.results_of(&[], [read("db/a.sql:1-1"), read("db/a.sql")]);
    assert_eq!(
        results.iter().map(|result| (result.contains("DEEP-NOTES"), result.contains("SQL-RULE"))).collect::<Vec<_>>(),
        [(true, true), (false, false)]
    );
}

#[test]
fn stream_rules_stop_a_call_through_the_dispatcher_and_judge_structure() {
    let project = project();
    project.write(".omp/rules/leak.md", "---\ncondition: 'Box::leak'\nscope: 'tool:write(*.rs)'\n---\nNO-LEAKS\n");
    project
        .write(".omp/rules/unwrap.md", "---\nastCondition: '$X.unwrap()'\nscope: 'tool:write(*.rs)'\n---\nNO-UNWRAP\n");
    let leak =
        Reply::call("use_tool", json!({ "name": "write", "args": { "path": "a.rs", "content": "Box::leak(x)" } }));
    project.results_of(&[], [leak, write("b.rs", "// x.unwrap()\n"), write("c.rs", "fn f() { x.unwrap(); }\n")]);
    assert_eq!(project.shell("echo *"), "b.rs\n");
    assert_in_order(&project.model.last().user(), &["NO-LEAKS", "NO-UNWRAP"]);
}

#[test]
fn a_users_command_wins_over_a_built_in_one() {
    let project = project();
    project.write(project.agent.join("commands/review.md"), "MY-REVIEW of $1");
    project.run(&["-p", "/review 42"]);
    assert_eq!(project.model.last().user(), "MY-REVIEW of 42");
}

#[test]
fn doctor_names_each_problem_and_passes_a_sound_set_up() {
    let project = project();
    assert!(project.run(&["doctor"]).stdout.ends_with("No problems found.\n"));
    project.write(".omp/skills/group/deep/SKILL.md", "---\ndescription: d\n---\n");
    project.write(".omp/rules/bad.md", "---\ncondition: '(unclosed'\n---\nx");
    project.write(".omp/mcp.json", json!({ "mcpServers": { "gone": { "command": "no-such-program" } } }).to_string());
    hooks(&project, &[("Notification", "", "true")]);
    let done = project.try_run(&["doctor"]);
    assert!(
        done.code == Some(1)
            && ["deep", "bad.md", "no-such-program", "Notification"].iter().all(|name| done.stdout.contains(name)),
        "{done:?}"
    );
}

#[test]
fn the_model_reads_the_manual() {
    let project = crate::project();
    project.model.script([crate::read("omp://"), crate::read("omp://undo.md#cost"), crate::read("omp://nothing.md")]);
    project.run(&["-p", "How do I undo?"]);
    let results = project.model.last().results();
    assert!(results[0].contains("omp://undo.md: What is covered; "), "{results:?}");
    assert!(results[1].contains("# Undo"), "{results:?}");
    assert!(results[2].contains("no page nothing.md"), "{results:?}");
}

#[test]
fn a_skill_is_found_whatever_its_line_ends() {
    for ending in ["\n", "\r\n", "\r"] {
        let project = crate::project();
        project.write(".omp/skills/tidy/SKILL.md", "---\ndescription: TIDIES UP\n---\nSteps.\n".replace('\n', ending));
        project.run(&["-p", "hello"]);
        assert!(project.model.last().body.to_string().contains("TIDIES UP"), "{ending:?}");
    }
}

#[test]
fn a_hooks_long_denial_still_denies() {
    let project = project();
    project.write("answer.json", json!({ "reason": "NO\n".repeat(10_000), "decision": "block" }).to_string());
    hooks(&project, &[("PreToolUse", "Bash", "cat answer.json")]);
    assert!(project.results_of(&[], [bash("touch ran")])[0].contains("stopped this call"));
    assert!(!project.has("ran"));
}

#[test]
fn a_skill_that_its_file_switches_off_is_not_offered() {
    let project = project();
    project.write(".omp/skills/off/SKILL.md", "---\ndescription: ABOUT-OFF\nenabled: false\n---\n");
    project.write(".omp/skills/on/SKILL.md", "---\ndescription: ABOUT-ON\nenabled: true\n---\n");
    project.run(&["-p", "go"]);
    assert!(project.model.last().raw.contains("ABOUT-ON") && !project.model.last().raw.contains("ABOUT-OFF"));
}
