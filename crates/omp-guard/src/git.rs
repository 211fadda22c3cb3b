//! What git's subcommands read and destroy.

use crate::{
    arguments::{Arguments, split_leading},
    place::Area,
    script::{Part, Word, listed},
    shell::Shell,
};
use omp_core::fs::real_path;
use std::path::Path;

const GLOBAL_VALUED: &str = "-C -c --git-dir --work-tree --namespace --config-env";
const ONLY_READS: &str = "blame cat-file check-ignore count-objects describe diff diff-tree for-each-ref log ls-files \
    ls-tree merge-base name-rev rev-list rev-parse shortlog show show-ref status version";

pub fn without_global_options(words: &[Word]) -> &[Word] {
    split_leading(words, GLOBAL_VALUED).1
}

pub fn is_read_only(words: &[Word]) -> bool {
    let (global, [subcommand, rest @ ..]) = split_leading(words, GLOBAL_VALUED) else { return false };
    let arguments = Arguments::new(rest, "--contains --merged --no-merged --points-at --sort --format");
    if !global.options().all(|option| listed("-C -P --no-pager --no-optional-locks", option))
        || arguments.has("", "output ext-diff")
    {
        return false;
    }
    let verb = arguments.operand(0);
    match subcommand.text.as_str() {
        "grep" => !arguments.has("O", "open-files-in-pager"),
        "branch" | "tag" => {
            let listing = "-a -r -v -vv -av -avv -l -n --all --remotes --verbose --list --show-current --contains \
                --merged --no-merged --points-at --sort --format";
            arguments.options().all(|option| listed(listing, option.split_once('=').map_or(option, |(name, _)| name)))
                && (verb.is_empty() || arguments.has("l", "list"))
        }
        "remote" => verb.is_empty() || verb == "get-url",
        "reflog" => verb.is_empty() || verb == "show",
        "stash" | "worktree" => rest.first().is_some_and(|verb| listed("list show", &verb.text)),
        "config" => rest.first().is_some_and(|first| listed("--get --get-all --list -l get list", &first.text)),
        name => listed(ONLY_READS, name),
    }
}

pub fn danger(words: &[Word], shell: &Shell<'_>) -> Option<String> {
    let (global, [subcommand, rest @ ..]) = split_leading(words, GLOBAL_VALUED) else { return None };
    let arguments = Arguments::new(rest, "-e -o --exclude --push-option");
    if arguments.has("n", "dry-run") {
        return None;
    }
    let any_operand = |start: char| arguments.operands.iter().any(|word| word.text.starts_with(start));
    let expires_now = |option: &str| arguments.values(option).iter().any(|time| listed("now all", &time.text));
    let reason = match (subcommand.text.as_str(), arguments.operand(0)) {
        ("push", _) if arguments.has("f", "force force-with-lease mirror") || any_operand('+') => {
            "A force push overwrites history on the remote."
        }
        ("push", _) if arguments.has("d", "delete prune") || any_operand(':') => {
            "It deletes branches or tags on the remote."
        }
        ("reflog", "expire" | "delete") => "It erases the reflog, which is how lost commits are found again.",
        ("gc", _) if expires_now("--prune") => "It deletes unreachable commits for good.",
        ("prune", _) => "It deletes unreachable commits for good.",
        ("stash", "clear") => "It deletes every stash.",
        ("clean", _) if arguments.has("f", "force") => return discarding(&global, Some(&arguments), shell),
        ("reset", _) if arguments.has("", "hard") => return discarding(&global, None, shell),
        ("checkout" | "restore", ".") => return discarding(&global, None, shell),
        _ => return None,
    };
    Some(reason.to_owned())
}

pub fn ignores(path: &Path) -> bool {
    let mut git = omp_core::process::git(path.parent().unwrap_or(path));
    git.args(["check-ignore", "-q", "--"]).arg(path).output().is_ok_and(|output| output.status.success())
}

/// Throwing away uncommitted work is safe as far as undo has a copy. `clean` holds the arguments of `git clean`.
fn discarding(global: &Arguments<'_>, clean: Option<&Arguments<'_>>, shell: &Shell<'_>) -> Option<String> {
    let folder = global.values("-C --work-tree").pop().unwrap_or_else(|| Word::new(".", Part::variable("PWD")));
    let Some(folders) = shell.paths(&folder) else {
        return Some("It discards uncommitted work in a folder that is not known yet.".to_owned());
    };
    folders.iter().map(|folder| real_path(folder)).find_map(|folder| {
        let is_root = shell.place.roots.iter().any(|root| real_path(root) == folder);
        match shell.place.area(&folder) {
            Area::Scratch => None,
            area if area == Area::Workspace || (is_root && area != Area::Home) => {
                let lost = cleaned_without_copy(&folder, clean?)?;
                Some(format!("It deletes {lost}, of which undo keeps no copy."))
            }
            _ => Some(format!("It discards uncommitted work in {}, where undo does not reach.", folder.display())),
        }
    })
}

/// The first thing that this `git clean` would delete, that undo does not cover and no build makes again.
fn cleaned_without_copy(folder: &Path, clean: &Arguments<'_>) -> Option<String> {
    let letters: String = clean.options().filter(|option| !option.starts_with("--")).collect();
    if letters.matches('f').count() + clean.options().filter(|option| *option == "--force").count() > 1 {
        return Some("the repositories inside this one".to_owned());
    }
    let untracked = |flags: &[&str]| {
        let mut git = omp_core::process::git(folder);
        git.args(["ls-files", "-z", "--others", "--exclude-standard"]).args(flags).arg("--");
        if clean.operands.iter().all(|path| path.is_literal()) {
            git.args(clean.operands.iter().map(|path| &path.text));
        }
        let output = git.output().ok().filter(|output| output.status.success())?;
        Some(String::from_utf8_lossy(&output.stdout).into_owned())
    };
    let is_large = |path: &&str| {
        !path.split('/').any(omp_undo::is_build_folder)
            && folder.join(path).symlink_metadata().is_ok_and(|file| file.len() > omp_undo::MAX_FILE_BYTES)
    };
    if let Some(large) =
        untracked(&[]).unwrap_or_default().split_terminator('\0').find(is_large).filter(|_| !clean.has("X", ""))
    {
        return Some(large.to_owned());
    }
    if !clean.has("xX", "") {
        return None;
    }
    let Some(listing) = untracked(&["--ignored", "--directory"]) else { return Some("ignored files".to_owned()) };
    let paths: Vec<_> = listing.split_terminator('\0').collect();
    let takes_folders = clean.has("d", "") || !clean.operands.is_empty();
    let is_lost = |index: usize, path: &str| {
        if path.split('/').any(omp_undo::is_build_folder) {
            false
        } else if path.ends_with('/') {
            // A folder that is listed with its content is not ignored itself.
            takes_folders && !paths.get(index + 1).is_some_and(|next| next.starts_with(path))
        } else {
            folder.join(path).symlink_metadata().is_ok_and(|file| file.len() > omp_undo::MAX_IGNORED_FILE_BYTES)
        }
    };
    paths.iter().enumerate().find(|(index, path)| is_lost(*index, path)).map(|(_, path)| (*path).to_owned())
}
