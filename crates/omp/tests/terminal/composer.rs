use crate::emulator::{Desk, ENTER, UP};

#[test]
fn a_large_paste_is_a_chip_and_is_sent_whole() {
    let (desk, pasted) = (Desk::new(), "\tline\n".repeat(50) + "/exit");
    let terminal = desk.open(&[]);
    terminal.press(&format!("see \x1b[200~{pasted}\x1b[201~"));
    terminal.wait("see [Paste #1, 51 lines]");
    terminal.press(ENTER);
    terminal.wait_idle_with("done");
    assert!(desk.model.last().user().contains(&format!("see {pasted}")));
}

#[test]
fn lines_in_a_burst_without_paste_markers_make_one_draft() {
    let desk = Desk::new();
    let terminal = desk.open(&[]);
    terminal.press(&"line\r".repeat(50));
    terminal.wait("[Paste #1, 50 lines]");
    assert!(desk.model.requests().is_empty());
}

#[test]
fn completion_offers_files_that_are_not_ignored_and_commands() {
    let desk = Desk::new();
    desk.write("project/src/zebra_stripes.py", "file-body");
    desk.write("project/zebra_secret.py", "");
    desk.write("project/.gitignore", "zebra_secret.py");
    let terminal = desk.open(&[]);
    terminal.press("explain @zebra");
    terminal.wait("src/zebra_stripes.py");
    assert!(!terminal.everything().contains("zebra_secret"));
    terminal.press("\t");
    terminal.send("please");
    terminal.wait_idle_with("done");
    assert!(desk.model.last().text().contains("file-body"));
    terminal.send("/hotk");
    terminal.wait("Search earlier prompts");
}

#[test]
fn prompts_of_an_earlier_run_are_recalled_and_searched() {
    let desk = Desk::new();
    let terminal = desk.open(&[]);
    terminal.send("about walruses");
    terminal.wait_idle_with("done");
    terminal.press("unsent draft");
    terminal.wait("unsent draft");
    terminal.signal(rustix::process::Signal::HUP);
    terminal.wait("To continue");

    let terminal = desk.open(&[]);
    terminal.press(UP);
    terminal.wait("❯ unsent draft");
    terminal.press("\x12");
    terminal.wait("Earlier prompts");
    terminal.send("wlrs");
    terminal.wait_idle_with("❯ about walruses");
}

#[test]
fn only_a_single_bang_tells_the_model() {
    let desk = Desk::new();
    let terminal = desk.open(&[]);
    terminal.send("!echo shared-$((6*7))");
    terminal.wait_idle_with("shared-42");
    terminal.send("!!echo private-$((6*7)); exit 3");
    terminal.wait_idle_with("private-42\n  │ Exit code 3");
    terminal.send("go");
    terminal.wait_idle_with("done");
    let request = desk.model.last().text();
    assert!(request.contains("shared-42") && !request.contains("private-"));
}

#[test]
fn rebound_keys_work_and_a_bad_binding_is_named() {
    let desk = Desk::new();
    desk.write(".omp/agent/keybindings.yml", "\u{feff}app.editor.external: ctrl+E\r\napp.clear: Hyper+X\r\n");
    let terminal = desk.open_in_shell("EDITOR='test -t 0 && echo polished >' exec \"$@\"");
    terminal.wait("Hyper+X");
    terminal.press("rough\x05");
    terminal.wait("❯ polished");
}
