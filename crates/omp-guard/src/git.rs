//! What git's subcommands read and destroy.

use crate::{
    arguments::{Arguments, split_leading},
    place::Area,
    script::{Part, Word, listed},
    shell::Shell,
};
use omp_core::fs::real_path;
use omp_undo::lies_in_build_folder;
use std::path::Path;

const IGNORED: &[&str] = &["--ignored", "--directory"];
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
        ("config", _) => return configures_a_program(rest),
        ("clean", _) if arguments.has("f", "force") => return discarding(&global, Some(&arguments), shell),
        ("reset", _) if arguments.has("", "hard") => return discarding(&global, None, shell),
        ("checkout" | "restore", ".") => return discarding(&global, None, shell),
        _ => return None,
    };
    Some(reason.to_owned())
}

/// Such a setting runs its program later, under the user's own git commands.
fn configures_a_program(words: &[Word]) -> Option<String> {
    const NAMES: &str = "askpass clean cmd command driver external fsmonitor helper hookspath process program smudge \
        sshcommand textconv editor pager difffilter gitproxy receivepack uploadpack";
    let arguments = Arguments::new(words, "-f --file --type --comment");
    let operands: Vec<_> = arguments.operands.iter().map(|word| word.text.as_str()).collect();
    let (["set", key, value, ..] | [key, value, ..]) = operands[..] else { return None };
    let lower = key.to_ascii_lowercase();
    let (section, name) = (lower.split_once('.')?.0, lower.rsplit_once('.')?.1);
    let runs = match section {
        _ if value.starts_with('!') => true,
        "include" | "includeif" => true,
        _ => {
            (section == "pager" || listed(NAMES, name))
                && section != "alias"
                && !value.is_empty()
                && !listed("true false cat less vi vim nano", value)
        }
    };
    let only_reads = arguments.options().any(|option| option.starts_with("--get") || option.starts_with("--unset"));
    (runs && !only_reads).then(|| format!("`{key}` decides which programs git runs."))
}

/// Whether git ignores `folder`, or something in it that a scan would leave out.
pub fn hides_from_scan(folder: &Path) -> bool {
    let mut git = omp_core::process::git(folder.parent().unwrap_or(folder));
    git.args(["check-ignore", "-q", "--"]).arg(folder).output().is_ok_and(|output| output.status.success())
        || untracked(folder, IGNORED, &[]).is_some_and(|ignored| first_uncopied(folder, &ignored, true).is_some())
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
    let are_known = clean.operands.iter().all(|path| path.is_literal());
    let paths: Vec<_> = clean.operands.iter().filter(|_| are_known).map(|path| path.text.as_str()).collect();
    let is_large = |path: &String| !lies_in_build_folder(path) && is_over(&folder.join(path), omp_undo::MAX_FILE_BYTES);
    let large = || untracked(folder, &[], &paths)?.into_iter().find(is_large);
    let ignored = || match untracked(folder, IGNORED, &paths) {
        Some(ignored) => first_uncopied(folder, &ignored, clean.has("d", "") || !clean.operands.is_empty()),
        None => Some("ignored files".to_owned()),
    };
    (!clean.has("X", "")).then(large).flatten().or_else(|| clean.has("xX", "").then(ignored)?)
}

fn untracked(folder: &Path, flags: &[&str], paths: &[&str]) -> Option<Vec<String>> {
    let mut git = omp_core::process::git(folder);
    git.args(["ls-files", "-z", "--others", "--exclude-standard"]).args(flags).arg("--").args(paths);
    let output = git.output().ok().filter(|output| output.status.success())?;
    Some(String::from_utf8_lossy(&output.stdout).split_terminator('\0').map(str::to_owned).collect())
}

fn is_over(file: &Path, bytes: u64) -> bool {
    file.symlink_metadata().is_ok_and(|file| file.len() > bytes)
}

/// The first of the `ignored` paths in `folder` that a scan leaves out and no build makes again.
fn first_uncopied(folder: &Path, ignored: &[String], counts_folders: bool) -> Option<String> {
    let is_lost = |(index, path): &(usize, &String)| {
        if lies_in_build_folder(path) {
            false
        } else if path.ends_with('/') {
            // A folder that is listed with its content is not ignored itself.
            counts_folders && !ignored.get(index + 1).is_some_and(|next| next.starts_with(*path) || *path == "./")
        } else {
            is_over(&folder.join(path), omp_undo::MAX_IGNORED_FILE_BYTES)
        }
    };
    ignored.iter().enumerate().find(is_lost).map(|(_, path)| path.clone())
}
