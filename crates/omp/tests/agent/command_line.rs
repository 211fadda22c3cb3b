use crate::*;

#[test]
fn a_failing_test_is_read_fixed_and_run_on_each_wire() {
    for provider in ["chat", "messages", "responses"] {
        let project = project();
        project.write("add.sh", "echo $(($1 - $2))\n");
        let check = || bash("test $(sh add.sh 2 3) = 5 && echo PASS");
        project.model.script([check(), read("add.sh")]);
        project.model.then(|request| {
            let header = request.results()[1].lines().next().unwrap().to_owned();
            Reply::call("edit", json!({ "input": format!("{header}\nPUT 1.=1:\n+echo $(($1 + $2))") }))
        });
        project.model.then(move |_| check()).then(|_| Reply::say("Fixed: ünï 完了").thinking("private"));
        let done = project.run(&["-p", "--model", &format!("{provider}/main"), "fix the failing test"]);
        assert_eq!((done.stdout.as_str(), done.stderr.as_str()), ("Fixed: ünï 完了\n", ""));
        assert_eq!(project.model.last().results()[3], "PASS");
    }
}

#[test]
fn the_first_request_is_small_and_each_later_one_extends_it() {
    let project = project();
    project.model.script([bash("echo one"), Reply::say("first")]);
    project.run(&["-p", "one", "/plan", "two", "/plan off", "/goal budget 5"]);
    project.run(&["-p", "-c", "three"]);
    let requests = project.model.requests();
    assert!(requests[0].raw.len() < 8300, "{}", requests[0].raw.len());
    for pair in requests.windows(2) {
        assert_eq!(pair[0].body["tools"], pair[1].body["tools"]);
        assert!(pair[1].messages().starts_with(pair[0].messages()));
    }
}

#[test]
fn piped_and_attached_text_is_sent_as_it_is() {
    let project = project();
    project.write("notes.md", b"\xef\xbb\xbfFROM-FILE\r\n");
    project.write("private.txt", "NOT-ASKED-FOR");
    project.write("named.txt", "MENTIONED");
    assert_eq!(project.pipe_into(&["-p", "@notes.md", "see @named.txt."], b"FROM-PIPE @private.txt").code, Some(0));
    let user = project.model.last().user();
    assert_in_order(&user, &["FROM-PIPE", ">\nFROM-FILE\n<", "see @named.txt", "MENTIONED"]);
    assert!(!user.contains("NOT-ASKED-FOR"));
}

#[test]
fn a_mistake_is_named_and_never_becomes_a_prompt() {
    let project = project();
    let mistakes: [(&[&str], i32, &str); 9] = [
        (&["confg", "list"], 2, "omp config"),
        (&["--profile", "work", "Stats"], 2, "omp stats"),
        (&["gallery"], 2, "not supported"),
        (&["-p", "--modle", "x", "go"], 2, "--model"),
        (&["-p", "--thinking", "hard", "go"], 2, "xhigh"),
        (&["-p", "--tools", "read,bsh", "go"], 1, "`bsh`"),
        (&["-p", "--add-dir", "absent", "go"], 1, "absent"),
        (&["-p", "/comapct"], 1, "/comapct"),
        (&["-p"], 1, "no prompt"),
    ];
    for (args, code, named) in mistakes {
        let done = project.try_run(args);
        assert!(done.code == Some(code) && done.stderr.contains(named), "{args:?}: {done:?}");
    }
    assert!(project.model.requests().is_empty());
    project.run(&["-p", "config"]);
    assert_eq!(project.model.last().user(), "config");
}

#[test]
fn with_no_model_the_message_says_what_to_do() {
    let project = project();
    std::fs::remove_file(project.agent.join("models.yml")).unwrap();
    project.configure(json!({ "modelRoles": {} }));
    let done = project.try_run(&["-p", "go"]);
    assert!(done.code == Some(1) && done.stderr.contains("ANTHROPIC_API_KEY"), "{done:?}");
}

#[test]
fn help_lists_variables_and_tools_and_each_shell_gets_completions() {
    let project = project();
    assert_in_order(&project.run(&["--help"]).stdout, &["--no-session", "PI_SLOW_MODEL", "  bash: ", "Exit codes"]);
    for shell in ["bash", "zsh", "fish"] {
        assert!(project.run(&["completions", shell]).stdout.contains("no-session"));
    }
}

#[test]
fn config_changes_one_key_of_a_linked_file_and_keeps_the_rest() {
    let project = project();
    let real = project
        .write(project.home.join("dotfiles/omp.yml"), "# mine\r\ntheme:\r\n  dark: a  # why\r\nplugin: {x: 1}\r\n");
    project.shell("ln -sf ~/dotfiles/omp.yml ~/.omp/agent/config.yml");
    project.run(&["config", "set", "theme.dark", "b"]);
    project.run(&["config", "set", "modelRoles.slow", "chat/small:high"]);
    assert_eq!(
        project.read(&real),
        "# mine\r\ntheme:\r\n  dark: b  # why\r\nplugin: {x: 1}\r\nmodelRoles:\r\n  slow: chat/small:high\r\n"
    );
    assert_eq!(project.run(&["config", "get", "modelRoles.slow"]).stdout, "chat/small:high\n");
    assert!(project.try_run(&["config", "set", "theme.drak", "b"]).stderr.contains("`theme.dark`"));
    assert!(project.run(&["config", "list"]).stdout.ends_with("not supported\nplugin.x\n"));
}

#[test]
fn profiles_overlays_and_role_flags_take_effect() {
    let mut project = project();
    project.set_env("PI_SLOW_MODEL", Some("chat/main"));
    project.run(&["-p", "--slow", "chat/tiny", "--model", "slow", "go"]);
    assert_eq!(project.model.last().body["model"], "tiny");
    project.write("overlay.yml", "modelRoles: {default: chat/small}\n");
    project.run(&["-p", "--config", "overlay.yml", "go"]);
    assert_eq!(project.model.last().body["model"], "small");
    let path = project.run(&["--profile", "work", "config", "path"]).stdout;
    assert_eq!(path.trim(), project.home.join(".omp/profiles/work/agent").to_str().unwrap());
}

#[test]
fn independent_calls_run_together_and_a_write_between_them_runs_alone() {
    let project = project();
    let meet = |me, other| json!({ "command": format!("touch {me}; until [ -e {other} ]; do sleep 0.01; done"), "timeout": 30 });
    let calls = Reply::call("bash", meet("a", "b")).and_call("bash", meet("b", "a"));
    let calls =
        calls.and_call("write", json!({ "path": "c", "content": "C" })).and_call("bash", json!({ "command": "cat c" }));
    let results = project.results_of(&[], [calls]);
    assert_eq!([&results[0], &results[1], &results[3]], ["(no output)", "(no output)", "C"]);
}

#[test]
fn an_indexed_tool_is_looked_up_and_called_through_the_dispatcher() {
    let project = project();
    let via = |args| Reply::call("use_tool", args);
    let results = project.results_of(
        &[],
        [
            via(json!({ "name": "hub" })),
            via(json!({ "name": "message subagents" })),
            via(json!({ "name": "hub", "args": { "op": "list" } })),
        ],
    );
    assert!(
        results[0].contains("args: {") && results[1].contains("hub: ") && results[2].starts_with("No subagents."),
        "{results:?}"
    );
    assert!(!project.model.last().tool_names().contains(&"hub".to_owned()));
}

#[test]
fn a_protocol_mode_refuses_the_arguments_that_it_cannot_act_on() {
    let project = project();
    for (mode, argument) in [("rpc", "-r"), ("rpc", "--from-claude"), ("acp", "-c"), ("acp", "a prompt")] {
        let done = project.try_run(&["--mode", mode, argument]);
        assert!(done.code == Some(1) && done.stderr.contains(&format!("{} mode", mode.to_uppercase())), "{done:?}");
    }
}

#[test]
fn export_and_stats_look_in_the_session_folder_that_the_variable_names() {
    let mut project = project();
    project.set_env("PI_CODING_AGENT_SESSION_DIR", Some("~/elsewhere"));
    project.run(&["-p", "QUESTION"]);
    let id = json_lines(&project.shell("cat ~/elsewhere/*.jsonl")).into_iter().find(|entry| entry["type"] == "session");
    project.run(&["--export", id.unwrap()["id"].as_str().unwrap(), "page.html"]);
    assert!(project.read("page.html").contains("QUESTION"));
    assert!(project.run(&["stats"]).stdout.contains("chat/main"));
}

#[test]
fn words_that_people_try_as_commands_are_never_paid_for() {
    let project = project();
    for word in ["upgrade", "version", "sessions", "mpc", "acpp"] {
        assert_eq!(project.try_run(&[word]).code, Some(2), "{word}");
    }
    assert!(project.run(&["-v"]).stdout.contains(env!("CARGO_PKG_VERSION")) && project.model.requests().is_empty());
    project.run(&["launch", "upgrade"]);
    assert_eq!(project.model.last().user(), "upgrade");
}

#[test]
fn paths_typed_in_the_home_folder_hold_after_the_move_out_of_it() {
    let project = project();
    project.write(project.home.join("notes.md"), "THE-NOTES");
    let done = project
        .command(&["-p", "--session-dir", "kept", "@notes.md", "go"])
        .current_dir(&project.home)
        .output()
        .unwrap();
    assert!(
        done.status.success()
            && project.model.last().user().contains("THE-NOTES")
            && project.home.join("kept").is_dir()
    );
}
