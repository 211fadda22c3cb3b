use crate::emulator::Desk;
use omp_testkit::Reply;
use rustix::process::Signal;

/// Runs omp, and says whether the terminal's settings are afterwards what they were.
const THEN_COMPARE: &str =
    "before=$(stty -g); \"$@\"; code=$?; [ $before = $(stty -g) ] && echo restored-$code; read -r _";

#[test]
fn the_terminal_is_restored_at_exit() {
    for keys in ["\x04", "\x03\x03"] {
        let desk = Desk::new();
        let terminal = desk.open_in_shell(THEN_COMPARE);
        assert!(terminal.has_modes_on());
        terminal.press(keys);
        terminal.wait("restored-0");
        assert!(!terminal.has_modes_on() && !terminal.everything().contains("for commands"));
    }
}

#[test]
fn suspending_gives_the_terminal_back_until_the_job_is_continued() {
    let desk = Desk::new();
    let terminal = desk.open_in_shell(&format!("set -m; {THEN_COMPARE}; fg"));
    terminal.press("draft\x1a");
    terminal.wait("restored-");
    assert!(!terminal.has_modes_on());
    terminal.press("\r");
    terminal.wait("❯ draft");
    assert!(terminal.has_modes_on());
}

#[test]
fn a_signal_in_mid_answer_saves_what_has_arrived() {
    let desk = Desk::new();
    desk.model.script([Reply::say("opening words and more").chunk(13).stall_after("opening")]);
    let terminal = desk.open(&["go"]);
    terminal.wait("opening words");
    terminal.signal(Signal::HUP);
    assert_eq!(terminal.exit_code(), 129);
    desk.open(&["-c"]).wait("opening words");
}

#[test]
fn a_tiny_terminal_loses_no_keys() {
    let desk = Desk::new();
    let terminal = desk.open(&[]);
    terminal.resize(4, 3);
    terminal.press("漢字 tiny\r");
    terminal.until(|_| !desk.model.requests().is_empty());
    assert!(desk.model.last().user().contains("漢字 tiny"));
}
