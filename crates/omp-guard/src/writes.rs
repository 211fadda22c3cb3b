//! The files that a command line names as targets.

use crate::{
    arguments::Arguments,
    danger::deleted_by,
    place::Place,
    script::{Command, Script, Word, listed},
    shell::Shell,
};
use omp_core::fs::{normalize, real_path};
use std::path::PathBuf;

/// A path that a command would change.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Target {
    /// As the command names it.
    pub named: PathBuf,
    /// With those links resolved that the command follows.
    pub real: PathBuf,
    pub is_deleted: bool,
}

impl Script {
    /// What redirections and the common file commands would write or delete. Targets that are computed while the line
    /// runs, and whatever other programs write, are not among them.
    pub fn targets(&self, place: &Place<'_>) -> Vec<Target> {
        let mut targets = Vec::new();
        self.follow(place, |command, shell| {
            let takes_links = command.writes.is_empty() && listed("rm rmdir unlink mv ln", command.name());
            targets.extend(written_by(command, shell).into_iter().map(|named| Target {
                real: if takes_links { deleted_by(&named) } else { real_path(&named) },
                named: normalize(&named),
                is_deleted: listed("rm unlink shred", command.name()),
            }));
            None::<()>
        });
        targets.sort();
        targets.dedup();
        targets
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
