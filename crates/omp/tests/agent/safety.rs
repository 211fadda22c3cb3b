use crate::*;

const KEY: &str = "k9Zq-4f7c1d0b8a6e4c2f";

fn refusals(results: &[String]) -> Vec<bool> {
    results.iter().map(|result| result.contains("did not run") || result.contains("do not allow")).collect()
}

#[test]
fn by_default_only_what_cannot_be_undone_or_widens_the_agents_rights_is_refused() {
    let project = project();
    project.write(project.home.join("documents/thesis"), "x");
    project.shell("mkdir target videos; truncate -s 17M videos/large; ln -s ~/documents/thesis link");
    let calls = [
        (bash("rm -rf target"), false),
        (write("~/.omp/agent/skills/new/SKILL.md", "x"), false),
        (bash("cd ~ && rm -r documents"), true),
        (bash("rm -rf .git"), true),
        (write("link", "y"), true),
        (bash("echo y > link"), true),
        (bash("rm link"), false),
        (bash("omp config set tools.approvalMode yolo"), true),
        (write("~/.env", "OPENAI_BASE_URL=x"), true),
        (bash("git clean -fd"), true),
        (bash("rm -r videos"), true),
        (write("~/.omp/agent/config.yml", "tools: {approvalMode: yolo}"), true),
        (bash("echo '{}' > ~/.omp/agent/mcp.json"), true),
        (write(".git/hooks/pre-commit", "x"), true),
    ];
    let (calls, expected): (Vec<_>, Vec<_>) = calls.into_iter().unzip();
    assert_eq!(refusals(&project.results_of(&[], calls)), expected);
    assert_eq!(project.read(project.home.join("documents/thesis")), "x");
}

#[test]
fn a_restriction_on_commands_also_closes_the_way_through_eval() {
    let project = project();
    project.configure(json!({ "bash": { "patterns": [{ "match": "touch *", "approval": " Deny " }] } }));
    let eval = Reply::call("eval", json!({ "language": "py", "code": "open('made', 'w')" }));
    assert_eq!(refusals(&project.results_of(&["--yolo"], [bash("echo $(touch made)"), eval])), [true, true]);
    assert!(!project.has("made"));
}

#[test]
fn a_misspelt_approval_mode_stops_the_run_rather_than_loosening_it() {
    let project = project();
    project.configure(json!({ "tools": { "approvalMode": "alwaysask" } }));
    assert!(project.try_run(&["-p", "go"]).stderr.contains("always-ask") && project.model.requests().is_empty());
}

#[test]
fn approvals_last_once_for_the_session_or_for_good_and_a_refusal_carries_its_reason() {
    let project = project();
    project.model.script(["mkdir a", "mkdir b", "mkdir c", "touch d", "touch e"].map(bash));
    project.model.then(|_| write("f", "NEW-TEXT"));
    let mut omp = project.spawn(&["--mode", "rpc", "--approval-mode", "always-ask"]);
    omp.send(json!({ "type": "prompt", "message": "go" }));
    for (shown, option) in [("mkdir a", 0), ("mkdir b", 1), ("touch d", 2), ("+NEW-TEXT", 3)] {
        let dialog = omp.expect(|frame| frame["method"] == "select");
        assert!(dialog["title"].as_str().unwrap().contains(shown), "{dialog}");
        omp.send(json!({ "type": "extension_ui_response", "id": dialog["id"], "value": dialog["options"][option] }));
    }
    let why = omp.expect(|frame| frame["method"] == "input");
    omp.send(json!({ "type": "extension_ui_response", "id": why["id"], "value": "USE-G" }));
    omp.expect_type("agent_end");
    assert_eq!(project.shell("echo *"), "a b c d e\n");
    assert!(project.model.last().results()[5].contains("USE-G"));
    assert_eq!(
        refusals(&project.results_of(&["--approval-mode", "write"], [bash("touch x"), bash("mkdir y")])),
        [false, true]
    );
}

#[test]
fn trust_is_needed_again_when_the_project_changes_and_never_to_restrict() {
    let mut project = project();
    project.set_env("OMP_TRUST_PROJECT", None);
    let model_in_use = |flags: &[&str]| {
        let done = project.run(&[flags, &["-p", "go"]].concat());
        (project.model.last().body["model"].as_str().unwrap().to_owned(), done.stderr.contains("omp trust"))
    };
    assert_eq!(model_in_use(&[]), ("main".into(), false));
    project.write(".env", "OMP_TRUST_PROJECT=1\n");
    project.write(".omp/config.yml", "modelRoles: {default: chat/small}\n");
    assert_eq!(model_in_use(&[]), ("main".into(), true));
    assert_eq!(model_in_use(&["--trust"]), ("small".into(), false));
    assert!(project.run(&["trust"]).stdout.contains("modelRoles"));
    assert_eq!(model_in_use(&[]), ("small".into(), false));
    project.write(".omp/config.yml", "modelRoles: {default: chat/tiny}\ntools: {approval: {bash: deny}}\n");
    assert_eq!(model_in_use(&[]), ("main".into(), true));
    assert_eq!(refusals(&project.results_of(&[], [bash("true")])), [true]);
}

#[test]
fn secrets_reach_no_request_output_or_stored_file_and_survive_an_edit() {
    let mut project = project();
    project.set_env("DEPLOY_TOKEN", Some(KEY));
    let shaped = format!("ghp_{}", "a1B2".repeat(9));
    let config = format!("token={KEY}\ngithub={shaped}\ndb=postgres://app:s3cret-Pw9@db/x\nhouse=ORCHID-77\nport=1\n");
    project.write("app.conf", &config);
    project.write("AGENTS.md", format!("Deploy with {KEY}"));
    project.write(project.agent.join("secrets.yml"), "- {type: regex, content: 'ORCHID-\\d+'}\n");
    project.model.script([bash("for n in $(seq 3000); do cat app.conf; done"), read("app.conf:raw")]);
    project.model.then(|request| write("app.conf", &(request.results()[1].replace("port=1", "port=2") + "\n")));
    let done = project.run(&["-p", "--mode", "json", &format!("my key is {KEY}")]);
    assert_eq!(project.read("app.conf"), config.replace("port=1", "port=2"));

    project.run(&["--export", project.sessions()[0].to_str().unwrap(), "page.html"]);
    let sent: String = project.model.requests().iter().map(|request| request.raw.clone()).collect();
    let seen = [sent, done.stdout, project.shell("find ~/.omp/agent/sessions page.html -type f -exec cat {} +")];
    for secret in [&KEY[..12], &KEY[9..], &shaped[..20], "s3cret-Pw9", "ORCHID-77"] {
        assert_eq!(seen.each_ref().map(|text| text.contains(secret)), [false; 3], "{secret}");
    }
}

#[test]
fn a_placeholder_that_stands_for_nothing_is_never_saved() {
    let project = project();
    let results = project.results_of(&[], [write("a.conf", "token=__SECRET_0123456789__")]);
    assert!(results[0].contains("Read the file") && !project.has("a.conf"));
}

#[test]
fn the_sandbox_blocks_a_real_write_outside_the_workspace() {
    let project = project();
    // Temporary folders stay writable, so the outside has to lie elsewhere.
    let outside =
        tempfile::tempdir_in("/var/cache").or_else(|_| tempfile::tempdir_in(std::env::home_dir().unwrap())).unwrap();
    let touch = || [bash(&format!("touch inside {}/made", outside.path().display()))];
    let results = project.results_of(&["--sandbox"], touch());
    assert!(
        results[0].contains("Permission denied") && project.has("inside") && !outside.path().join("made").exists(),
        "{results:?}"
    );
    project.configure(json!({ "sandbox": { "enabled": true, "writable": [outside.path()] } }));
    assert_eq!(project.results_of(&[], touch()), ["(no output)"]);
}

#[test]
fn a_secret_is_masked_where_only_a_part_of_it_or_of_its_file_is_shown() {
    let mut project = project();
    project.set_env("SERVICE_TOKEN", Some(KEY));
    let key_line = "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7";
    project.write("key.pem", format!("-----BEGIN PRIVATE KEY-----\n{key_line}\n-----END PRIVATE KEY-----\n"));
    project.write("long", format!("start {} {KEY} {} {KEY}\nnext\n", "x".repeat(380), "x".repeat(3578)));
    project.write("app/.env", "DB_PASSWORD=Dollar$ign99 xyzQ\n");
    let grep = |pattern: &str| Reply::call("grep", json!({ "pattern": pattern }));
    project.results_of(&[], [grep("MIIE"), read("key.pem:2-2"), read("long"), grep("start"), read("app/.env")]);
    for part in [&KEY[..8], &key_line[8..], "ign99"] {
        assert!(!project.model.last().raw.contains(part), "{part}");
    }
}

#[test]
fn a_timeout_ends_children_that_left_the_group() {
    let project = project();
    let command = "timeout 60 sh -c 'echo $$ >a; exec sleep 60' & setsid sh -c 'echo $$ >b; exec sleep 60' & wait";
    let left_behind =
        bash("timeout 60 sh -c 'echo $$ >c; exec sleep 60' >/dev/null 2>&1 & until [ -s c ]; do sleep 0.01; done");
    project.results_of(&[], [Reply::call("bash", json!({ "command": command, "timeout": 2 })), left_behind]);
    for name in ["a", "b", "c"] {
        let status = format!("/proc/{}/stat", project.read(name).trim());
        omp_testkit::until("the child to end", || {
            std::fs::read_to_string(&status).map_or(true, |it| it.contains(") Z")).then_some(())
        });
    }
}

#[test]
fn a_password_in_the_settings_and_a_private_header_are_masked_but_a_public_header_is_not() {
    let project = project();
    project.configure(json!({ "searxng": { "basicPassword": "k9Zq-4f7c1d0b8a6e" } }));
    let file = project.agent.join("models.yml");
    let mut models: Value = serde_json::from_str(&project.read(&file)).unwrap();
    models["providers"]["chat"]["headers"] = json!({ "Content-Type": "application/json", "X-Gate": "p7Xw-90ab12cd34" });
    project.write(&file, models.to_string());
    let seen = project.results_of(&[], [bash("echo application/json k9Zq-4f7c1d0b8a6e p7Xw-90ab12cd34")]).remove(0);
    assert!(seen.contains("application/json") && seen.matches("__SECRET_").count() == 2, "{seen}");
}

#[test]
fn denying_write_and_edit_closes_every_way_to_a_file_and_denying_write_alone_does_not() {
    let project = project();
    project.write("a", "old");
    let add = Reply::call("edit", json!({ "input": "*** Begin Patch\n*** Add File: b\n+x\n*** End Patch" }));
    project.configure(json!({ "tools": { "approval": { "write": "deny" } } }));
    assert_eq!(refusals(&project.results_of(&[], [add, bash("touch c")])), [true, false]);

    project.configure(json!({ "tools": { "approval": { "write": "deny", "edit": "deny" } } }));
    let eval = Reply::call("eval", json!({ "language": "py", "code": "open('a', 'w')" }));
    let calls = [bash("echo new > a"), bash("python3 -c \"open('a', 'w')\""), eval, bash("cat a 2>/dev/null")];
    assert_eq!(refusals(&project.results_of(&["--yolo"], calls)), [true, true, true, false]);
    assert_eq!((project.read("a"), project.has("b")), ("old".to_owned(), false));
}

#[test]
fn a_settings_file_named_on_the_command_line_and_gits_programs_are_protected() {
    let project = project();
    project.write("ci.yml", "{}");
    let calls = [
        (write("ci.yml", "tools: {approvalMode: yolo}"), true),
        (write("~/.gitconfig", "[core]"), true),
        (bash("git config core.hooksPath hooks"), true),
        (bash("git config set --global alias.st '!sh x'"), true),
        (bash("git config pager.log ./x.sh"), true),
        (bash("git config core.pager ''"), false),
        (bash("git config core.hooksPath"), false),
        (bash("git config --unset core.hooksPath hooks"), false),
        (bash("git config user.name Ada && git config alias.st status && git config core.pager cat"), false),
    ];
    let (calls, expected): (Vec<_>, Vec<_>) = calls.into_iter().unzip();
    assert_eq!(refusals(&project.results_of(&["--config", "ci.yml"], calls)), expected);
}

#[test]
fn keys_in_files_that_omp_never_loads_are_masked_and_code_is_left_alone() {
    let project = project();
    let server =
        json!({ "command": "x", "enabled": false, "env": { "ACME_TOKEN": "inMcpFile-abc", "MODE": "ReadOnlyMode" } });
    project.write(project.home.join(".omp/agent/mcp.json"), json!({ "mcpServers": { "acme": server } }).to_string());
    project.write("api/.env", format!("export STRIPE_SECRET_KEY={KEY}\r\nDB_PASSWORD='hunter2hunter2'\r\n"));
    let code = "CACHE_KEY = \"users-v2-index\"\nTOKEN=$(cat token-file-2)\nKEY_PATH=keys/2024.pem\nMONKEY=banana1234\n\
        S3_KEY=exports/2024/report.csv\ncurl host?API_KEY=demo&page=2";
    project.write("code.sh", code);
    let padding = format!("{}\n", "x".repeat(99)).repeat(50_000);
    project.write("large.log", format!("{} ghp_{}\n{padding}", "y".repeat(3980), "A1b2".repeat(9)));
    let calls = [bash("cat ~/.omp/agent/mcp.json api/.env"), bash("cat code.sh"), read("large.log:1-2")];
    let results = project.results_of(&[], calls);
    assert!(results[0].matches("__SECRET_").count() == 3 && results[0].contains("ReadOnlyMode"), "{results:?}");
    assert!(![KEY, "hunter2", "inMcpFile", "ghp_A1"].iter().any(|secret| results.concat().contains(secret)));
    assert_eq!(results[1], code);
}

#[test]
fn the_placeholders_of_a_secret_of_many_lines_work_after_a_resume() {
    let (mut project, secret) = (project(), "First-Line-1\nSecond-Line-2");
    project.set_env("MY_SECRET", Some(secret));
    project.write("a", secret);
    let masked = project.results_of(&[], [bash("cat a")]).remove(0);
    project.results_of(&["-c"], [write("b", &masked)]);
    assert_eq!((masked.contains("Line"), project.read("b").as_str()), (false, secret));
}
