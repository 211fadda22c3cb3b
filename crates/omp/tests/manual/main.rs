//! The manual: its reference pages follow the definitions, and its links lead somewhere.

#[allow(dead_code, reason = "the terminal's own tests use the rest")]
#[path = "../terminal/emulator.rs"]
mod emulator;
mod links;
mod reference;

use std::path::{Path, PathBuf};

fn repository() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").canonicalize().unwrap()
}

/// The Markdown files below `docs`.
fn pages() -> Vec<PathBuf> {
    let files = ignore::Walk::new(repository().join("docs")).map(|entry| entry.unwrap().into_path());
    files.filter(|path| path.extension().is_some_and(|extension| extension == "md")).collect()
}

#[test]
fn the_model_can_read_every_page() {
    let project = emulator::project();
    let contents = project.run(&["read", "omp://"]).stdout;
    for page in pages() {
        let url = format!("omp://{}", page.strip_prefix(repository().join("docs")).unwrap().display());
        assert!(contents.contains(&format!("{url}:")), "{url} is not in: {contents}");
    }
    assert!(project.run(&["read", "omp://reference/settings.md"]).stdout.contains("`tools.approvalMode`"));
}

#[test]
fn the_man_page_has_the_flags_and_the_subcommands() {
    let page = emulator::project().run(&["man"]).stdout;
    for part in [".TH omp 1", r"\-\-max\-time", ".SS \"omp config set\"", r"\-\-check", "OMP_PROFILE"] {
        assert!(page.contains(part), "no {part} in: {page}");
    }
}
