//! Recognises commands that would destroy what undo cannot bring back.

use crate::{
    arguments::Arguments,
    git,
    place::{Area, Place, is_disk},
    script::{Command, Part, Script, Word, base_name, listed},
    shell::{Shell, WILDCARDS},
    wrappers::found_by,
    writes::written_by,
};
use omp_core::fs::{normalize, real_path};
use omp_undo::Excess;
use std::path::{Path, PathBuf};

const DISK_TOOLS: &str = "mkfs mke2fs mkswap wipefs blkdiscard fdisk sfdisk cfdisk gdisk sgdisk parted";

impl Script {
    /// Why the line would destroy what undo cannot bring back, in a sentence for the user.
    pub fn danger(&self, place: &Place<'_>) -> Option<String> {
        self.follow(place, danger)
    }
}

fn danger(command: &Command, shell: &Shell<'_>) -> Option<String> {
    if let Some(disk) = written_by(command, shell).iter().find(|path| is_disk(&normalize(path))) {
        return Some(format!("It overwrites the disk {}.", disk.display()));
    }
    let program = command.words.first()?;
    let programs = shell.expand(program).unwrap_or_else(|| vec![program.text.clone()]);
    programs.iter().find_map(|program| program_danger(base_name(program), command.arguments(), shell))
}

fn program_danger(name: &str, words: &[Word], shell: &Shell<'_>) -> Option<String> {
    let arguments = Arguments::new(words, "");
    let operands = &arguments.operands;
    match name {
        "rm" | "unlink" => {
            let recursive = arguments.has("rR", "recursive");
            operands.iter().find_map(|target| deletion(target, recursive, shell))
        }
        "shred" => Arguments::new(words, "-n -s").operands.iter().find_map(|target| deletion(target, true, shell)),
        "find" if words.iter().any(|word| word.text == "-delete") => deletion(&found_by(words), true, shell),
        "omp"
            if listed("trust login logout", arguments.operand(0))
                || (arguments.operand(0) == "config" && listed("set reset", arguments.operand(1))) =>
        {
            (!arguments.has("h", "help show")).then(|| "It changes omp's own configuration.".to_owned())
        }
        "rsync" => rsync(words, shell),
        "git" => git::danger(words, shell),
        "lvremove" | "vgremove" | "pvremove" => Some(format!("{name} destroys a storage volume.")),
        "zfs" | "zpool" | "cryptsetup" | "diskutil" => {
            let destroys = |verb: &str| verb.starts_with("erase") || listed("destroy luksFormat partitionDisk", verb);
            let verb = operands.iter().find(|word| destroys(&word.text))?;
            Some(format!("`{name} {}` destroys a storage volume.", verb.text))
        }
        _ if listed(DISK_TOOLS, name) || name.starts_with("mkfs.") => {
            let only_looks = match name {
                "wipefs" => !arguments.has("ao", "all offset"),
                "fdisk" | "sfdisk" | "gdisk" | "parted" => {
                    arguments.has("l", "list") || (operands.len() == 2 && arguments.operand(1) == "print")
                }
                _ => false,
            };
            let is_device =
                |word: &Word| shell.paths(word).is_none_or(|paths| paths.iter().any(|path| path.starts_with("/dev")));
            let device = operands.iter().find(|word| !only_looks && is_device(word))?;
            Some(format!("{name} can erase the disk {}.", device.text))
        }
        _ => None,
    }
}

fn rsync(words: &[Word], shell: &Shell<'_>) -> Option<String> {
    let arguments = Arguments::new(words, "-e -f --rsh --filter --exclude --include --exclude-from --include-from");
    if !arguments.options().any(|option| option.starts_with("--del")) || arguments.has("n", "dry-run") {
        return None;
    }
    let (target, sources) = arguments.operands.split_last()?;
    if target.text.split('/').next().is_some_and(|start| start.contains(':')) {
        return Some(format!("It deletes files in {}, on another machine.", target.text));
    }
    let spares_git = arguments.values("--exclude").iter().any(|pattern| pattern.text.contains(".git"));
    sources.iter().find_map(|source| {
        // With a closing slash the target itself is made to match; without, a folder of that name in it.
        let inside = match base_name(&source.text) {
            "" | "." if spares_git => "/*".to_owned(),
            name => format!("/{name}"),
        };
        let mut mirrored = (*target).clone();
        mirrored.parts.push(Part::Text(inside));
        deletion(&mirrored, true, shell)
    })
}

fn deletion(target: &Word, recursive: bool, shell: &Shell<'_>) -> Option<String> {
    let Some(paths) = shell.paths(target) else {
        let shown = if target.text == "{}" { "paths that another command lists" } else { target.text.as_str() };
        return recursive.then(|| format!("It deletes {shown} recursively, and where that leads is not known yet."));
    };
    // Many files at once, by a wildcard or from `find`, are as much a loss as a folder.
    let sweeps = recursive || target.text.contains(WILDCARDS) || target.text.contains("{}");
    paths.iter().find_map(|path| loss(&deleted_by(path), sweeps, &shell.place))
}

/// Deleting a link removes the link, unless a closing slash leads through it.
pub(crate) fn deleted_by(path: &Path) -> PathBuf {
    let bytes = path.as_os_str().as_encoded_bytes();
    match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) if !bytes.ends_with(b"/") && !bytes.ends_with(b"/.") => real_path(parent).join(name),
        _ => real_path(path),
    }
}

fn loss(path: &Path, sweeps: bool, place: &Place<'_>) -> Option<String> {
    let shown = path.display();
    let area = place.area(path);
    if let Some(git) = path.ancestors().find(|folder| folder.ends_with(".git")) {
        let is_scratch =
            area == Area::Scratch && git.parent().is_some_and(|top| place.area(top) != Area::WorkspaceRoot);
        let is_routine = path.extension().is_some_and(|ending| ending == "lock") || path.starts_with(git.join("hooks"));
        return (!is_scratch && !is_routine)
            .then(|| format!("It deletes {shown}, which holds a repository's history."));
    }
    let holds_repository = || !path.is_symlink() && path.join(".git").is_dir();
    match area {
        _ if !sweeps => None,
        Area::Home => Some(format!("It deletes {shown}, and with it your home folder.")),
        Area::WorkspaceRoot => Some(format!("It deletes {shown}, and with it the whole workspace.")),
        Area::Outside => {
            Some(format!("It deletes {shown}, which is outside the workspace, where undo does not reach."))
        }
        Area::Workspace if holds_repository() => Some(format!("It deletes {shown}, a repository with its history.")),
        Area::Workspace => {
            let inside = place.roots.iter().find_map(|root| path.strip_prefix(real_path(root)).ok())?;
            if omp_undo::lies_in_build_folder(inside) {
                return None;
            }
            match omp_undo::contents(path) {
                Err(Excess::File(file)) => Some(format!("It deletes {}, which is too large for undo.", file.display())),
                // What git does not ignore is in the scan, however much it is.
                Err(Excess::Total) if git::hides_from_scan(path) => {
                    Some(format!("It deletes {shown}, which holds too much for undo."))
                }
                _ => None,
            }
        }
        Area::Scratch => None,
    }
}
