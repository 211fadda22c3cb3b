use crate::emulator::{DOWN, ENTER, ESC, open, project};
use omp_testkit::Reply;
use serde_json::json;

#[test]
fn a_question_is_answered_in_the_picker() {
    let project = project();
    let options = json!([{"label": "sqlite"}, {"label": "postgres", "description": "needs a server"}]);
    project
        .model
        .script([Reply::call("ask", json!({"questions": [{"id": "db", "question": "Which?", "options": options}]}))]);
    let terminal = open(&project, &["go"]);
    terminal.wait("needs a server");
    terminal.press(&format!("{DOWN}{ENTER}"));
    terminal.wait_idle_with("done");
    assert!(project.model.last().results()[0].contains("postgres"));
    assert!(!terminal.everything().contains("Esc to leave"));
}

#[test]
fn a_theme_is_saved_only_when_it_is_chosen() {
    let project = project();
    let terminal = open(&project, &[]);
    for (key, saved) in [(ESC, false), (ENTER, true)] {
        terminal.send("/theme");
        terminal.wait("Choose theme.dark");
        terminal.press("macch");
        terminal.wait("❯ catppuccin-macchiato");
        terminal.press(key);
        terminal.wait_idle_with(if saved { "theme.dark is now" } else { "" });
        assert_eq!(project.read(project.agent.join("config.yml")).contains("catppuccin-macchiato"), saved);
    }
}

#[test]
fn a_changed_setting_is_saved_and_takes_effect() {
    let project = project();
    let terminal = open(&project, &[]);
    terminal.send("/settings");
    terminal.wait("Type to filter");
    terminal.send("composer.shape");
    terminal.wait("borderless");
    terminal.send("box");
    terminal.wait("composer.shape is now box");
    terminal.wait("Settings");
    terminal.press(ESC);
    terminal.wait("╮\n│ ❯");
    assert!(project.read(project.agent.join("config.yml")).contains("box"));
}

#[test]
fn a_command_that_needs_a_terminal_gets_the_keys() {
    let project = project();
    let command = "printf '\\033]2;planted\\007%s? ' name; read -r name </dev/tty; echo hello-$name";
    project.model.script([Reply::call("bash", json!({"command": command, "pty": true}))]);
    let terminal = open(&project, &["go"]);
    terminal.wait("name?");
    terminal.press("ada\r");
    terminal.wait_idle_with("done");
    assert!(project.model.last().results()[0].contains("hello-ada"));
    assert!(!terminal.written().contains("\x1b]2;planted"));
}

#[test]
fn an_approval_shows_the_whole_command_and_escape_refuses_it() {
    let project = project();
    project.configure(json!({"tools": {"approvalMode": "write"}}));
    let commands = ["touch allowed", "touch refused # \x1b]2;hidden\x07"];
    project.model.script(commands.map(|command| Reply::call("bash", json!({"command": command}))));
    let terminal = open(&project, &["go"]);
    for (shown, key) in
        [("Allow bash?\n  touch allowed", ENTER), ("Allow bash?\n  touch refused # \\u{1b}]2;hidden", ESC)]
    {
        terminal.wait(shown);
        // The dialog ignores keys for a moment after it appears.
        std::thread::sleep(std::time::Duration::from_millis(300));
        terminal.press(key);
    }
    terminal.wait_idle_with("✗ bash");
    assert!(project.has("allowed") && !project.has("refused"));
}

#[test]
fn a_first_run_leads_through_a_login_to_an_answer() {
    let project = project();
    project.configure(json!({"modelRoles": {}, "catalog": {"refresh": false}}));
    let deepseek = json!({"baseUrl": project.model.url() + "/v1"});
    project.write(project.agent.join("models.yml"), json!({"providers": {"deepseek": deepseek}}).to_string());
    let terminal = open(&project, &["go"]);
    terminal.wait("Log in to");
    terminal.send("deepseek");
    terminal.wait("Enter to accept");
    terminal.press("sk-typed-key\r");
    terminal.wait("\n  done");
    assert_eq!(project.model.last().header("authorization"), "Bearer sk-typed-key");
    assert!(!terminal.written().contains("sk-typed-key"));
}

#[test]
fn a_login_address_is_written_in_one_piece_and_can_be_copied() {
    let (project, start) = (project(), "\x1b]8;;http");
    project.configure(json!({"tui": {"hyperlinks": "always"}}));
    let url = project.model.url();
    let oauth =
        json!({"clientId": "id", "authorizeUrl": format!("{url}/authorize"), "tokenUrl": format!("{url}/token")});
    let own = json!({"baseUrl": url, "api": "openai-completions", "oauth": oauth, "models": [{"id": "one"}]});
    project.write(project.agent.join("models.yml"), json!({"providers": {"own": own}}).to_string());
    let terminal = open(&project, &["--model", "own/one"]);
    terminal.send("/login own");
    terminal.wait("Ctrl+X copies the address");
    let written = terminal.written();
    let address = format!("http{}", written.split_once(start).unwrap().1.split('\x1b').next().unwrap());
    assert!(address.contains("&state=") && written.contains(&format!("{address}\x1b\\{address}")), "{address}");
    terminal.press("\x18");
    terminal.wait("Copied");
    assert!(terminal.written().contains(&omp_tui::terminal::sequences::copy(&address)));
}

#[test]
fn the_last_tab_of_the_settings_shows_its_own_area() {
    let project = project();
    let terminal = open(&project, &[]);
    terminal.send("/settings");
    terminal.wait("Type to filter");
    terminal.press(&"\t".repeat(omp_core::settings::areas().len()));
    terminal.until(|shown| shown.contains("tools.approvalMode") && !shown.contains("theme.dark"));
}

#[test]
fn a_command_that_can_hold_a_new_key_is_not_kept_in_the_history() {
    let project = project();
    let terminal = open(&project, &[]);
    terminal.send("/plugins config set absent token k9Zq-4f7c1d0b8a6e");
    terminal.send("KEPT");
    terminal.wait_idle_with("done");
    let stored = || std::fs::read(project.agent.join("history.db")).map(|it| String::from_utf8_lossy(&it).into_owned());
    assert!(!omp_testkit::until("the history", || stored().ok().filter(|it| it.contains("KEPT"))).contains("k9Zq"));
}
