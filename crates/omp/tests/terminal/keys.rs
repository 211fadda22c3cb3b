use crate::emulator::{ENTER, ESC, open, project};
use serde_json::json;

#[test]
fn keys_cycle_the_model_and_the_thinking_level() {
    let project = project();
    project.configure(json!({"enabledModels": ["chat/main", "responses/main"]}));
    let terminal = open(&project, &["--thinking", "low"]);
    terminal.wait("chat/main low");
    terminal.press("\x10");
    terminal.wait("responses/main low");
    terminal.press("\x1b[Z");
    terminal.wait("responses/main medium");
    terminal.send("go");
    terminal.wait_idle_with("done");
    assert_eq!(project.model.last().body["reasoning"]["effort"], "medium");
}

#[test]
fn escape_twice_goes_back_to_an_earlier_prompt() {
    let project = project();
    let terminal = open(&project, &["first try"]);
    terminal.wait_idle_with("done");
    terminal.press(&ESC.repeat(2));
    terminal.wait("Enter to choose");
    terminal.press(ENTER);
    terminal.until(|shown| {
        shown.rsplit_once("──").is_some_and(|(_, below)| below.contains("❯ first try"))
            && !shown.contains("Enter to choose")
    });
    terminal.send(" again");
    terminal.until(|_| project.model.requests().len() == 2);
    assert!(project.model.last().user().contains("first try again"));
    assert_eq!(project.model.last().user().matches("first try").count(), 1);
}

#[test]
fn a_dollar_and_a_blank_run_python() {
    if omp_testkit::lacks("python3") {
        return;
    }
    let project = project();
    let terminal = open(&project, &[]);
    terminal.send("$ n = 111; print(n * 7)");
    terminal.wait_idle_with("│ 777");
    terminal.send("$$ print(n * 8)");
    terminal.wait_idle_with("│ 888");
    terminal.send("$HOME is where?");
    terminal.wait_idle_with("done");
    let sent = project.model.last().user();
    assert!(sent.contains("777") && !sent.contains("888") && sent.contains("$HOME is where?"), "{sent}");
    assert_eq!(terminal.everything().matches("777").count(), 1);
}
