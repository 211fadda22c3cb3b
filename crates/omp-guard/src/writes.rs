//! The files that a command line names as targets.

use crate::{
    arguments::Arguments,
    place::Place,
    script::{Command, Script, Word},
    shell::Shell,
};
use omp_core::fs::real_path;
use std::path::PathBuf;

impl Script {
    /// What redirections and the common file commands would write or delete, with links resolved. Targets that are
    /// computed while the line runs, and whatever other programs write, are not among them.
    pub fn written_paths(&self, place: &Place<'_>) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        self.follow(place, |command, shell| {
            paths.extend(written_by(command, shell).iter().map(|path| real_path(path)));
            None::<()>
        });
        paths.sort();
        paths.dedup();
        paths
    }
}

pub fn written_by(command: &Command, shell: &Shell<'_>) -> Vec<PathBuf> {
    let words = command.arguments();
    let operands = |valued: &str| Arguments::new(words, valued).operands.into_iter().cloned().collect::<Vec<_>>();
    let values = |names: &str| Arguments::new(words, names).values(names);
    let targets = match command.name() {
        "rm" | "rmdir" | "unlink" | "tee" => operands(""),
        "touch" | "truncate" | "shred" | "mkdir" => operands("-d -m -n -r -s -t"),
        "chmod" | "chown" | "chgrp" => operands("").into_iter().skip(1).collect(),
        "dd" => words.iter().filter(|word| word.text.starts_with("of=")).map(|word| word.after(3)).collect(),
        "sort" | "curl" => values("-o --output"),
        "wget" => values("-O --output-document"),
        "sed" | "perl" => edited_in_place(words),
        _ => Vec::new(),
    };
    let mut paths = known_paths(command.writes.iter().chain(&targets), shell);
    if matches!(command.name(), "cp" | "mv" | "ln" | "install" | "rsync") {
        paths.extend(copied_to(command, shell));
    }
    paths
}

fn known_paths<'a>(words: impl IntoIterator<Item = &'a Word>, shell: &Shell<'_>) -> Vec<PathBuf> {
    words.into_iter().filter_map(|word| shell.paths(word)).flatten().collect()
}

fn edited_in_place(words: &[Word]) -> Vec<Word> {
    let arguments = Arguments::new(words, "-e -f --expression --file");
    if !arguments.has("i", "in-place") {
        return Vec::new();
    }
    let script_operands = usize::from(arguments.values("-e -f --expression --file").is_empty());
    arguments.operands.into_iter().skip(script_operands).cloned().collect()
}

fn copied_to(command: &Command, shell: &Shell<'_>) -> Vec<PathBuf> {
    let folder_option = if command.name() == "rsync" { "" } else { "-t --target-directory" };
    let arguments = Arguments::new(command.arguments(), folder_option);
    let mut sources = arguments.operands.clone();
    let target = arguments.values(folder_option).pop().or_else(|| sources.pop().cloned());
    let sources = known_paths(sources, shell);
    let mut paths = Vec::new();
    for target in known_paths(target.as_ref(), shell) {
        if target.is_dir() {
            paths.extend(sources.iter().filter_map(|source| source.file_name()).map(|name| target.join(name)));
        } else {
            paths.push(target);
        }
    }
    if command.name() == "mv" {
        paths.extend(sources);
    }
    paths
}
