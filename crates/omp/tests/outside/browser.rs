use crate::{assert_has, assert_lacks, project, serve};
use omp_core::process;
use omp_testkit::{Project, Reply, until};
use serde_json::{Value, json};
use std::process::{Command, Stdio};

/// No name resolves, so Chromium reaches nothing but the test's server.
const OFFLINE: &str = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1";
const FORM: &str = r#"<!doctype html><meta charset="utf-8"><title>Order</title><h1>Order</h1><form action="/done">
<label>Name <input name="who" value="old"></label>
<select name="size" aria-label="Size"><option value="s">Small<option value="l">Large</select>
<label><input type="checkbox" name="gift">Gift</label>
<button>Send</button></form>
<button id="wipe" onclick="this.textContent = confirm('Sure?') ? 'Wiped' : 'Kept'">Wipe</button>
<script>console.log("ready", { items: 2 })</script>"#;

/// A project, and the URL of its form.
fn shop() -> (Project, String) {
    let project = project();
    project.configure(json!({ "browser": { "args": [OFFLINE] } }));
    let url = serve(&project, "/form", "text/html; charset=utf-8", FORM);
    serve(&project, "/done", "text/html", "<title>Done</title><p>Thank you");
    (project, url)
}

fn drive(project: &Project, calls: impl IntoIterator<Item = Value>) -> Vec<String> {
    project.results_of(&[], calls.into_iter().map(|call| Reply::call("browser", call)))
}

fn app_flags(url: &str) -> [&str; 6] {
    ["--headless", "--no-first-run", "--disable-background-networking", "--disable-component-update", OFFLINE, url]
}

#[test]
fn a_form_is_filled_in_and_sent() {
    if omp_testkit::lacks("chromium") {
        return;
    }
    let (project, url) = shop();
    let results = drive(
        &project,
        [
            json!({ "action": "open", "url": url, "timeout": 120 }),
            json!({ "action": "type", "ref": "e1", "text": "Zoë \"Z\"" }),
            json!({ "action": "select", "ref": "e2", "values": ["Huge"] }),
            json!({ "action": "select", "ref": "e2", "values": ["Large"] }),
            json!({ "action": "click", "selector": "[name=gift]" }),
            json!({ "action": "click", "selector": "text/Send" }),
            json!({ "action": "wait", "text": "Thank you" }),
            json!({ "action": "click", "ref": "e1" }),
            json!({ "action": "console" }),
            json!({ "action": "network" }),
            json!({ "action": "screenshot", "full_page": true }),
        ],
    );
    assert_has(&results[0], &[r#"textbox "Name" [e1] value="old""#, r#"combobox "Size" [e2]"#, r#"button "Send""#]);
    assert_has(&results[2], &["The options are: Small, Large"]);
    assert_eq!(project.model.requests_to("/done")[0].query, "who=Zo%C3%AB+%22Z%22&size=l&gift=on");
    assert_has(&results[6], &["Done <"]);
    assert_has(&results[7], &["e1 is not on this page"]);
    assert_has(&results[8], &["log: ready {items: 2}"]);
    assert_has(&results[9], &[&format!("200 GET {url}")]);
    assert_has(&project.model.last().raw, &["image/png"]);
}

#[test]
fn scripts_run_and_dialogs_are_answered() {
    if omp_testkit::lacks("chromium") {
        return;
    }
    let (project, url) = shop();
    let results = drive(
        &project,
        [
            json!({ "action": "snapshot" }),
            json!({ "action": "open", "url": url, "timeout": 120 }),
            json!({ "action": "click", "selector": "#wipe" }),
            json!({ "action": "evaluate", "code": "wipe.textContent" }),
            json!({ "action": "click", "selector": "#wipe", "dialogs": "accept" }),
            json!({ "action": "evaluate", "code": "return { said: await wipe.textContent }" }),
            json!({ "action": "evaluate", "code": "missing()" }),
            json!({ "action": "wait", "text": "never", "timeout": 1 }),
        ],
    );
    assert_has(&results[0], &["Use action=open"]);
    assert_has(&results[2], &["dismissed", "Sure?"]);
    assert_eq!((results[3].as_str(), results[5].as_str()), ("Kept", r#"{"said":"Wiped"}"#));
    assert_has(&results[6], &["ReferenceError"]);
    assert_has(&results[7], &["did not finish in 1 s"]);
}

#[test]
fn an_app_is_started_and_its_window_taken_over() {
    if omp_testkit::lacks("chromium") {
        return;
    }
    let (project, url) = shop();
    let results = drive(
        &project,
        [
            json!({ "action": "open", "name": "app", "app": { "path": "/no/such/app" } }),
            json!({ "action": "open", "name": "app", "app": { "path": "chromium", "args": app_flags(&url) }, "timeout": 120 }),
            json!({ "action": "wait", "name": "app", "selector": "#wipe" }),
            json!({ "action": "close", "name": "app" }),
            json!({ "action": "tabs" }),
        ],
    );
    assert_has(&results[0], &["no program at /no/such/app"]);
    assert_has(&results[2], &["Order <"]);
    assert_eq!(results[4], "No tab is open.");
}

#[tokio::test]
async fn a_browser_that_was_attached_to_keeps_running_with_its_pages() {
    if omp_testkit::lacks("chromium") {
        return;
    }
    let (project, url) = shop();
    let profile = project.home.join("profile");
    let mut command = Command::new("chromium");
    command
        .args(app_flags(&url))
        .arg("--remote-debugging-port=0")
        .arg(format!("--user-data-dir={}", profile.display()));
    command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    command.env("HOME", &project.home).stdout(Stdio::null()).stderr(Stdio::null());
    let (_child, _group) = process::Group::spawn(command).unwrap();
    let port = until("the debugging port", || {
        Some(std::fs::read_to_string(profile.join("DevToolsActivePort")).ok()?.split_once('\n')?.0.to_owned())
    });
    until("the form to be asked for", || project.model.requests_to("/form").pop());
    let app = json!({ "cdp_url": format!("http://127.0.0.1:{port}") });
    let adopt = json!({ "action": "open", "name": "devtools", "app": app });
    let visit = json!({ "action": "open", "name": "new", "app": app, "url": project.model.url() + "/done" });
    let first = drive(&project, [adopt.clone(), visit, json!({ "action": "close", "all": true })]);
    assert_has(&first[1], &["Thank you"]);

    let second = drive(&project, [adopt, json!({ "action": "tabs" })]);
    assert_has(&second[1], &["devtools: Order <"]);
    assert_lacks(&second[1], &["/done"]);
}
