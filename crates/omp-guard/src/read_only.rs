//! Recognises command lines that certainly change no file.

use crate::{
    arguments::Arguments,
    git,
    parse::is_private_variable,
    script::{Command, Role, Script, Word, listed},
};

/// Programs that write no file and run no other program, whatever their arguments.
pub const ONLY_READS: &str = ": [ b2sum basename cat cd cksum cmp column comm cut df diff dirname du echo egrep exit \
    expand expr false fgrep fold free grep groups head hexdump id jq ls md5sum nl nproc od paste pgrep popd printenv \
    ps pushd pwd readlink realpath rev seq sha1sum sha256sum sha512sum sleep stat strings tac tail test tr true type \
    uname uptime wc whereis which whoami";
/// Programs that may be asked for their version.
const VERSIONED: &str = "awk bash bun cargo cc clang cmake curl deno docker g++ gcc git java make node npm perl php \
    pip pip3 python python3 rg ruby rustc sed";
const HARMLESS_VARIABLES: &str = "LANG LC_ALL LC_COLLATE LC_CTYPE TZ NO_COLOR COLUMNS TERM IFS";

impl Script {
    /// Whether the line certainly changes no file. When unsure, it says no.
    pub fn is_read_only(&self) -> bool {
        !self.uncertain && self.commands().all(is_read_only)
    }
}

fn is_read_only(command: &Command) -> bool {
    let harmless = |name: &str| listed(HARMLESS_VARIABLES, name) || is_private_variable(name);
    if !command.writes.is_empty() || !command.assignments.iter().all(|(name, _)| harmless(name)) {
        return false;
    }
    if command.words.is_empty() {
        return true;
    }
    if !command.is_system_program() {
        return false;
    }
    let (name, words) = (command.name(), command.arguments());
    if listed(ONLY_READS, name) || command.role == Role::Transparent {
        return true;
    }
    // From here on an option could make the program write, so no word may turn out to be one.
    if words.iter().any(|word| !word.is_literal() && !word.text.starts_with('~')) {
        return false;
    }
    if matches!(words, [only] if only.text == "--version") {
        return listed(VERSIONED, name);
    }
    let arguments = Arguments::new(words, "");
    match name {
        // What these run is judged as a command of its own.
        "xargs" => command.role == Role::Wrapper && !arguments.has("", "process-slot-var"),
        "bash" | "sh" => command.role == Role::Wrapper && arguments.options().all(|option| listed("-c -ec", option)),
        "find" => !words.iter().any(|word| listed("-delete -fls -fprint -fprint0 -fprintf", &word.text)),
        "command" => arguments.has("vV", ""),
        "env" => words.is_empty(),
        "read" => arguments.operands.iter().all(|variable| harmless(&variable.text)),
        "set" => words.iter().all(|word| listed("-e -u -x -o -eu -eo -euo -eux -euxo pipefail", &word.text)),
        "printf" => !words.first().is_some_and(|word| word.text.starts_with("-v")),
        "date" => !arguments.has("s", "set") && arguments.operands.iter().all(|word| word.text.starts_with('+')),
        "file" => !arguments.has("C", "compile"),
        "rg" => !arguments.has("", "pre hostname-bin"),
        "fd" | "fdfind" => !arguments.has("xX", "exec exec-batch"),
        "sort" => !arguments.has("o", "output compress-program"),
        "tree" => !arguments.has("oR", ""),
        "uniq" | "xxd" => arguments.operands.len() < 2,
        "awk" => awk_only_prints(words),
        "sed" => sed_only_prints(words),
        "git" => git::is_read_only(words),
        _ => false,
    }
}

fn awk_only_prints(words: &[Word]) -> bool {
    let arguments = Arguments::new(words, "-F -v");
    let program = arguments.operand(0).replace(">=", "").replace("||", "");
    arguments.options().all(|option| option.starts_with("-F") || option == "-v")
        && !program.contains(['>', '|', '@'])
        && !program.contains("system")
}

fn sed_only_prints(words: &[Word]) -> bool {
    let arguments = Arguments::new(words, "-e");
    let mut scripts: Vec<_> = arguments.values("-e").into_iter().map(|script| script.text).collect();
    if scripts.is_empty() {
        scripts.push(arguments.operand(0).to_owned());
    }
    arguments.options().all(|option| listed("-n -E -r -e -ne -nE -En -z -s --quiet", option))
        && scripts.iter().all(|script| sed_script_only_prints(script))
}

/// Knows addresses, substitution and the commands that take no argument; `w`, `e` and all else are refused.
fn sed_script_only_prints(script: &str) -> bool {
    let mut rest = script.chars();
    while let Some(next) = rest.next() {
        let known = match next {
            '/' => skip_to('/', &mut rest),
            's' => rest.next().is_some_and(|mark| skip_to(mark, &mut rest) && skip_to(mark, &mut rest)),
            other => other.is_ascii_digit() || " \n,;$!+~{}=pPdDqQnNgGhHxI".contains(other),
        };
        if !known {
            return false;
        }
    }
    true
}

/// Fails where the mark stands between square brackets, since versions of sed disagree on what that means.
fn skip_to(mark: char, rest: &mut std::str::Chars<'_>) -> bool {
    let mut bracketed = false;
    while let Some(next) = rest.next() {
        match next {
            _ if next == mark => return !bracketed,
            '\\' => _ = rest.next(),
            '[' => bracketed = true,
            ']' => bracketed = false,
            _ => {}
        }
    }
    false
}
