use crate::emulator::{Terminal, open, open_in_shell, project};
use omp_testkit::Reply;
use rustix::process::Signal;

/// Runs omp, and says whether the terminal's settings are afterwards what they were.
const THEN_COMPARE: &str =
    "before=$(stty -g); \"$@\"; code=$?; [ $before = $(stty -g) ] && echo restored-$code; read -r _";

#[test]
fn the_terminal_is_restored_at_exit() {
    for keys in ["\x04", "\x03\x03"] {
        let project = project();
        let terminal = open_in_shell(&project, THEN_COMPARE);
        assert!(terminal.has_modes_on());
        terminal.press(keys);
        terminal.wait("restored-0");
        assert!(!terminal.has_modes_on() && !terminal.everything().contains("Ask anything"));
    }
}

#[test]
fn suspending_gives_the_terminal_back_until_the_job_is_continued() {
    for is_from_outside in [false, true] {
        let project = project();
        let terminal = open_in_shell(&project, &format!("set -m; {THEN_COMPARE}; fg"));
        terminal.press("draft");
        terminal.wait("❯ draft");
        if is_from_outside {
            terminal.signal_foreground(Signal::TSTP)
        } else {
            terminal.press("\x1a")
        };
        terminal.wait("restored-");
        assert!(!terminal.has_modes_on());
        terminal.press("\r");
        terminal.wait("❯ draft");
        assert!(terminal.has_modes_on());
    }
}

#[test]
fn a_signal_in_mid_answer_saves_what_has_arrived() {
    let project = project();
    project.model.script([Reply::say("opening words and more").chunk(13).stall_after("opening")]);
    let terminal = open(&project, &["go"]);
    terminal.wait("opening words");
    terminal.signal(Signal::HUP);
    assert_eq!(terminal.exit_code(), 129);
    open(&project, &["-c"]).wait("opening words");
}

#[test]
fn a_tiny_terminal_loses_no_keys() {
    let project = project();
    let terminal = open(&project, &[]);
    terminal.resize(4, 3);
    terminal.press("漢字 tiny\r");
    terminal.until(|_| !project.model.requests().is_empty());
    assert!(project.model.last().user().contains("漢字 tiny"));
}

/// Plays the crashing program for the next test, and does nothing otherwise.
#[tokio::test]
#[ignore]
async fn crashing_program() {
    if std::env::var_os("CRASH").is_some() {
        // Never dropped, as when a panic aborts.
        let _terminal = std::mem::ManuallyDrop::new(omp_tui::Terminal::open().unwrap());
        panic!("on purpose");
    }
}

#[test]
fn the_terminal_is_restored_before_a_panic_is_reported() {
    let (mut project, this) = (project(), std::env::current_exe().unwrap());
    project.set_env("CRASH", Some("1"));
    let words = ["bash", "-c", THEN_COMPARE, "bash", this.to_str().unwrap(), "--ignored", "--nocapture", "crashing"];
    let terminal = Terminal::start(&project, &words);
    terminal.wait("restored-101");
    assert!(!terminal.has_modes_on() && terminal.everything().contains("\non purpose"));
}
