use crate::emulator::{ENTER, UP, open, open_in_shell, project};

#[test]
fn a_large_paste_is_a_chip_and_is_sent_whole() {
    let (project, pasted) = (project(), "\tline\n".repeat(50) + "/exit");
    let terminal = open(&project, &[]);
    terminal.press(&format!("see \x1b[200~{pasted}\x1b[201~"));
    terminal.wait("see [Paste #1, 51 lines]");
    terminal.press(ENTER);
    terminal.wait_idle_with("done");
    assert!(project.model.last().user().contains(&format!("see {pasted}")));
}

#[test]
fn lines_in_a_burst_without_paste_markers_make_one_draft() {
    let project = project();
    let terminal = open(&project, &[]);
    terminal.press(&"line\r".repeat(50));
    terminal.wait("[Paste #1, 50 lines]");
    assert!(project.model.requests().is_empty());
}

#[test]
fn completion_offers_files_that_are_not_ignored_and_commands() {
    let project = project();
    project.write("src/zebra_stripes.py", "file-body");
    project.write("zebra_secret.py", "");
    project.write(".gitignore", "zebra_secret.py");
    let terminal = open(&project, &[]);
    terminal.press("explain @zebra");
    terminal.wait("src/zebra_stripes.py");
    assert!(!terminal.everything().contains("zebra_secret"));
    terminal.press("\t");
    terminal.send("please");
    terminal.wait_idle_with("done");
    assert!(project.model.last().text().contains("file-body"));
    terminal.send("/hotk");
    terminal.wait("Search earlier prompts");
}

#[test]
fn prompts_of_an_earlier_run_are_recalled_and_searched() {
    let project = project();
    let terminal = open(&project, &[]);
    terminal.send("about walruses");
    terminal.wait_idle_with("done");
    terminal.press("unsent draft");
    terminal.wait("unsent draft");
    terminal.signal(rustix::process::Signal::HUP);
    terminal.wait("To continue");

    let terminal = open(&project, &[]);
    terminal.press(UP);
    terminal.wait("❯ unsent draft");
    terminal.press("\x12");
    terminal.wait("Earlier prompts");
    terminal.send("wlrs");
    terminal.wait_idle_with("❯ about walruses");
}

#[test]
fn only_a_single_bang_tells_the_model() {
    let project = project();
    let terminal = open(&project, &[]);
    terminal.send("!echo shared-$((6*7))");
    terminal.wait_idle_with("shared-42");
    terminal.send("!!echo private-$((6*7)); exit 3");
    terminal.wait_idle_with("private-42\n  │ Exit code 3");
    terminal.send("go");
    terminal.wait_idle_with("done");
    let request = project.model.last().text();
    assert!(request.contains("shared-42") && !request.contains("private-"));
}

#[test]
fn rebound_keys_work_and_a_bad_binding_is_named() {
    let project = project();
    project
        .write(project.agent.join("keybindings.yml"), "\u{feff}app.editor.external: ctrl+E\r\napp.clear: Hyper+X\r\n");
    let terminal = open_in_shell(&project, "EDITOR='test -t 0 && echo polished >' exec \"$@\"");
    terminal.wait("Hyper+X");
    terminal.press("rough\x05");
    terminal.wait("❯ polished");
}
