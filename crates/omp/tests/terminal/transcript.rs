use crate::emulator::{ESC, open, open_in_shell, project};
use omp_testkit::Reply;
use serde_json::json;

#[test]
fn every_row_of_a_long_answer_reaches_the_scrollback_once() {
    let project = project();
    let terminal = open_in_shell(&project, "echo earlier-output; exec \"$@\"");
    let rows: Vec<_> = (0..150).map(|number| format!("row{number:03}")).collect();
    project.model.script([Reply::say(format!("```python\n{}\n```\nthe-end", rows.join("\n"))).chunk(5)]);
    terminal.send("go");
    terminal.wait_idle_with("the-end");
    let all = terminal.everything();
    assert_eq!(all.split_whitespace().filter(|word| word.starts_with("row")).collect::<Vec<_>>(), rows);
    assert!(all.starts_with("earlier-output") && !all.contains("Working"), "{all}");
}

#[test]
fn cards_are_compact_until_they_are_expanded() {
    let project = project();
    project.write("notes.txt", "retries = 3\n");
    let edit = json!({"path": "notes.txt", "old_string": "= 3", "new_string": "= 5"});
    let calls = [("bash", json!({"command": "seq 101 120"})), ("read", json!({"path": "notes.txt"})), ("edit", edit)];
    project.model.script(calls.map(|(tool, args)| Reply::call(tool, args)));
    let terminal = open(&project, &[]);
    terminal.send("go");
    terminal.wait_idle_with("done");
    let all = terminal.everything();
    assert!(all.contains("✓ bash seq 101 120\n  │ … 15 more lines · Ctrl+O to expand\n  │ 116"), "{all}");
    assert!(all.contains("✓ edit notes.txt  +1 -1\n   1 - retries = 3\n   1 + retries = 5"), "{all}");
    terminal.press("\x0f");
    terminal.wait("│ 102");
}

#[test]
fn escape_sequences_from_the_model_and_from_commands_are_inert() {
    let (project, planted) = (project(), "\x1b]2;planted\x07\x1b]52;c;cGxhbnRlZA==\x07\x1b[?1003h");
    project.write("odd.txt", planted);
    let call = Reply::call("bash", json!({"command": format!("cat odd.txt # {planted}")}));
    project.model.script([call, Reply::say(format!("{planted}the-end")).thinking(planted).chunk(3)]);
    let terminal = open(&project, &[]);
    terminal.send("go");
    terminal.wait_idle_with("the-end");
    let written = terminal.written();
    assert!(["\x1b]2;planted", "\x1b]52", "\x1b[?1003h"].iter().all(|sequence| !written.contains(sequence)));
}

#[test]
fn escape_stops_an_answer_and_returns_the_queue_to_the_draft() {
    let project = project();
    project.model.script([Reply::say("opening words and more").chunk(13).stall_after("opening")]);
    let terminal = open(&project, &[]);
    terminal.send("go");
    terminal.wait("opening words");
    terminal.press("for-later\x11");
    terminal.wait("Next: for-later");
    terminal.press(ESC);
    terminal.wait_idle_with("❯ for-later");
    assert_eq!((terminal.everything().matches("opening words").count(), project.model.requests().len()), (1, 1));
}

#[test]
fn a_failed_turn_says_why_and_can_be_retried() {
    let project = project();
    project.model.script([Reply::status(400, "malformed-thing"), Reply::say("second-try")]);
    let terminal = open(&project, &[]);
    terminal.send("go");
    terminal.wait_idle_with("malformed-thing");
    terminal.press("\x1br");
    terminal.wait("second-try");
}

#[test]
fn a_resumed_session_is_shown_again() {
    let project = project();
    project.model.script([Reply::call("bash", json!({"command": "echo $((6*7))"})), Reply::say("first-answer")]);
    let terminal = open(&project, &["first-prompt"]);
    terminal.wait_idle_with("first-answer");
    terminal.send("/exit");
    terminal.wait("To continue: omp -r ");
    let terminal = open(&project, &["-c"]);
    terminal.wait("❯ first-prompt\n\n✓ bash echo $((6*7))\n  │ 42\n\n  first-answer");
}

#[test]
fn the_theme_follows_the_background_that_the_terminal_reports() {
    let project = project();
    project.configure(json!({"theme": {"light": "mine"}}));
    project.write(
        project.agent.join("themes/mine.json"),
        "\u{feff}{ /* mine */ \"colors\": {\"mdHeading\": \"#010203\", \"dim\": \"nope\",}}",
    );
    project.model.script([Reply::say("# Heading")]);
    let terminal = open(&project, &[]);
    terminal.press("\x1b]11;rgb:ffff/ffff/ffff\x07");
    terminal.wait("\"nope\"");
    terminal.send("go");
    terminal.wait_idle_with("Heading");
    assert!(terminal.written().contains("38;2;1;2;3mHeading"));
    assert_eq!(project.model.last().user().trim(), "go");
}
