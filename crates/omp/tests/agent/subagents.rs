use crate::*;

/// Gives each agent its own replies. An agent is known by the first `ROLE-` in its user messages.
fn cast(project: &Project, scripts: Vec<(&'static str, Vec<Reply>)>) {
    let scripts = parking_lot::Mutex::new(scripts);
    project.model.otherwise(move |request| {
        let mut scripts = scripts.lock();
        let script = scripts.iter_mut().find(|(role, replies)| plays(request, role) && !replies.is_empty());
        script.map_or_else(|| Reply::say("done"), |(_, replies)| replies.remove(0))
    });
}

fn plays(request: &Request, role: &str) -> bool {
    request.user().split_once("ROLE-").is_some_and(|(_, rest)| rest.starts_with(role))
}

fn last_of(project: &Project, role: &str) -> Request {
    project.model.requests().into_iter().rfind(|request| plays(request, role)).unwrap()
}

fn task(more: Value) -> Reply {
    let mut item = json!({ "name": "Kid", "task": "ROLE-kid" });
    item.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    Reply::call("task", json!({ "tasks": [item], "wait": true }))
}

fn finish(data: Value) -> Reply {
    Reply::call("yield", json!({ "data": data }))
}

#[test]
fn a_childs_changes_are_undone_with_its_parents_prompt_and_its_spending_counts() {
    let project = project();
    cast(
        &project,
        vec![
            ("main", vec![task(json!({ "model": "small" }))]),
            ("kid", vec![bash("touch made"), Reply::say("PLAIN-ANSWER").input_tokens(50_000)]),
        ],
    );
    let done = project.try_run(&["-p", "--max-cost", "0.1", "ROLE-main"]);
    assert!(done.stderr.contains("cost limit") && last_of(&project, "kid").body["model"] == "small", "{done:?}");
    assert!(project.has("made") && project.read(&project.sessions()[0]).contains("PLAIN-ANSWER"));
    project.run(&["undo"]);
    assert!(!project.has("made"));
}

#[test]
fn a_child_that_never_meets_its_schema_fails_with_what_it_said() {
    let project = project();
    let schema = json!({ "outputSchema": { "properties": { "count": { "type": "uint32" } } } });
    cast(
        &project,
        vec![
            ("main", vec![task(schema)]),
            ("kid", (0..20).map(|n| finish(json!({ "count": format!("WRONG-{n}") }))).collect()),
        ],
    );
    project.run(&["-p", "ROLE-main"]);
    assert_in_order(&last_of(&project, "main").results()[0], &["failed", "WRONG-3", "want integer"]);
}

#[test]
fn a_later_run_revives_a_child_with_its_memory() {
    let project = project();
    let message = Reply::call("hub", json!({ "op": "send", "to": "Kid", "message": "AND-NOW", "await": true }));
    cast(
        &project,
        vec![
            ("main", vec![task(json!({})), Reply::say("ok"), message]),
            ("kid", vec![bash("echo SEEN-$((6*7))"), finish("FIRST".into()), finish("SECOND".into())]),
        ],
    );
    project.run(&["-p", "ROLE-main"]);
    project.run(&["-p", "-c", "more"]);
    assert_in_order(&last_of(&project, "kid").text(), &["SEEN-42", "AND-NOW"]);
    assert!(last_of(&project, "main").results()[1].contains("SECOND"));
}

#[test]
fn an_isolated_child_merges_beside_the_parents_work_or_loses_nothing() {
    for (parents_line, merges) in [(7, true), (9, false)] {
        let project = project();
        project.shell("seq 12 > f; git add f; git commit -qm start; sed -i 2s/.*/UNCOMMITTED/ f");
        let both_edit = format!(
            "sed -i 9s/.*/CHILD/ f; ln -s f link; git commit -qam KEPT-COMMIT; sed -i {parents_line}s/.*/USER/ {}/f",
            project.dir.display()
        );
        cast(
            &project,
            vec![
                ("main", vec![task(json!({ "isolated": true }))]),
                ("kid", vec![bash(&both_edit), finish("ok".into())]),
            ],
        );
        project.run(&["-p", "ROLE-main"]);
        let (report, file) = (last_of(&project, "main").results().remove(0), project.read("f"));
        assert_eq!((file.contains("CHILD"), project.has("link")), (merges, merges), "{report}");
        assert_in_order(&file, &["UNCOMMITTED", "USER"]);
        if merges {
            assert_eq!(project.shell("ls ~/.omp/wt"), "");
        } else {
            assert!(report.contains("NOT be merged") && report.contains("Kid.patch"), "{report}");
            assert_in_order(
                &project.shell("cat ~/.omp/agent/sessions/*/*/Kid.patch; git -C ~/.omp/wt/* log"),
                &["+CHILD", "KEPT-COMMIT"],
            );
        }
    }
}

#[test]
fn plan_mode_and_the_parents_tool_list_hold_for_children() {
    for args in [&["-p", "/plan ROLE-main"][..], &["-p", "--tools", "read,task", "ROLE-main"]] {
        let project = project();
        cast(
            &project,
            vec![
                ("main", vec![task(json!({}))]),
                ("kid", vec![bash("touch made"), write("written", "x"), finish("ok".into())]),
            ],
        );
        project.run(args);
        assert_eq!((project.shell("ls"), last_of(&project, "kid").results().len()), (String::new(), 2));
    }
}

#[test]
fn review_lists_the_findings_worst_first() {
    let project = project();
    project.shell("echo old > a; git add a; git commit -qm start; echo CHANGED > a");
    let finding = |severity, problem| json!({ "severity": severity, "file": "a", "line": 1, "problem": problem });
    project.model.script([finish(json!({ "findings": [finding("low", "SMALL"), finding("high", "BIG")] }))]);
    assert_in_order(&project.run(&["-p", "/review the errors"]).stdout, &["2 findings", "**high** `a:1` BIG", "SMALL"]);
    assert_in_order(&project.model.last().user(), &["the errors", "+CHANGED"]);
}

#[test]
fn a_host_can_follow_subagents() {
    let project = project();
    cast(&project, vec![("main", vec![task(json!({}))]), ("kid", vec![finish("KID-RESULT".into())])]);
    let mut omp = project.spawn(&["--mode", "rpc"]);
    omp.send(json!({ "type": "set_subagent_subscription", "level": "events" }));
    omp.send(json!({ "type": "prompt", "message": "ROLE-main" }));
    assert_eq!(omp.expect_type("subagent_lifecycle")["payload"]["status"], "started");
    assert_eq!(omp.expect_type("subagent_event")["payload"]["id"], "Kid");
    assert_eq!(omp.expect_type("subagent_lifecycle")["payload"]["status"], "completed");
    omp.send(json!({ "id": "log", "type": "get_subagent_messages", "subagentId": "Kid" }));
    assert!(omp.expect(|frame| frame["id"] == "log")["data"]["messages"].to_string().contains("KID-RESULT"));
}

#[test]
fn unpacked_definitions_load_as_the_users_own() {
    let project = project();
    project.run(&["agents", "unpack", "--project"]);
    assert!(project.run(&["-p", "/extensions"]).stdout.contains("`agent:reviewer` active"));
}

#[test]
fn isolation_leaves_alone_the_repository_that_a_git_hooks_variables_name() {
    let mut project = project();
    project
        .shell("echo one > f; git add f; git commit -qm start; git remote add origin ../far; echo two > f; git add f");
    project.set_env("GIT_DIR", project.dir.join(".git").to_str());
    cast(
        &project,
        vec![
            ("main", vec![task(json!({ "isolated": true }))]),
            ("kid", vec![bash("echo x > new; git add new"), finish("ok".into())]),
        ],
    );
    project.run(&["-p", "ROLE-main"]);
    assert_eq!(project.shell("git remote; git status --porcelain"), "origin\nM  f\n?? new\n");
}

#[test]
fn only_a_trusted_projects_agent_can_name_another_provider() {
    for (trust, path) in [(Some("1"), "/v1/responses"), (None, "/v1/chat/completions")] {
        let mut project = project();
        project.set_env("OMP_TRUST_PROJECT", trust);
        project.write(".omp/agents/task.md", "---\ndescription: Works\nmodel: responses/small\n---\nWork.\n");
        cast(&project, vec![("main", vec![task(json!({}))])]);
        let mut omp = project.spawn(&["--mode", "rpc"]);
        omp.send(json!({ "type": "prompt", "message": "ROLE-main" }));
        omp.expect_type("agent_end");
        assert_eq!(last_of(&project, "kid").path, path);
        assert_eq!(omp.seen.iter().any(|frame| frame.to_string().contains("another provider")), trust.is_none());
        omp.send(json!({ "type": "get_subagents" }));
        assert_eq!(omp.expect_type("response")["data"]["subagents"][0]["agentSource"], "project");
    }
}

#[test]
fn an_isolated_childs_work_is_never_misplaced_or_dropped() {
    let commit = "git add .; git -c user.name=a -c user.email=a@b commit -qm x";
    let cases = [
        ("sed -i 3s/0/CHILD/ f; sed -i 3s/0/USER/ $PARENT/f".to_owned(), "NOT be merged"),
        (format!("git checkout -qb side; echo work > new; {commit}; git checkout -q -"), "another branch"),
        ("mkdir dist; echo work > dist/report".to_owned(), "the ignored dist"),
        (format!("git init -q nest; cd nest; echo work > new; {commit}"), "repository of its own"),
        ("printf '%040d\\n' 1 > .git/refs/heads/broken".to_owned(), "could not be checked"),
        ("git stash -q; git checkout .; echo more >> f".to_owned(), "are merged."),
    ];
    for (script, verdict) in cases {
        let project = project();
        project.write("f", "a {\n  x\n  ret 0\n}\nb {\n  x\n  ret 0\n}\n");
        project.shell("echo dist > .gitignore; git add .; git commit -qm start; sed -i 5s/b/MINE/ f");
        let work = bash(&script.replace("$PARENT", project.dir.to_str().unwrap()));
        cast(
            &project,
            vec![("main", vec![task(json!({ "isolated": true }))]), ("kid", vec![work, finish("ok".into())])],
        );
        project.run(&["-p", "ROLE-main"]);
        let (report, file) = (last_of(&project, "main").results().remove(0), project.read("f"));
        assert!(report.contains(verdict) && file.contains("MINE") && !file.contains("CHILD"), "{report}\n{file}");
        assert_eq!(project.shell("ls ~/.omp/wt").is_empty(), verdict == "are merged.", "{report}");
    }
}

#[test]
fn a_child_starts_with_the_text_of_the_skills_that_its_definition_names() {
    let project = project();
    project.write(".omp/skills/lint/SKILL.md", "---\ndescription: Lints\n---\nSKILL-BODY\n");
    project.write(".omp/agents/task.md", "---\ndescription: Works\nautoloadSkills: lint, absent\n---\nWork.\n");
    cast(&project, vec![("main", vec![task(json!({}))])]);
    assert!(project.run(&["-p", "ROLE-main"]).stderr.contains("starts without a skill"));
    assert!(last_of(&project, "kid").system().contains("SKILL-BODY"));
}
