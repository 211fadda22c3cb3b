//! Tells a subcommand from a prompt, and parses either.

mod help;
pub mod man;
mod run_args;

pub use run_args::{Mode, RunArgs};

use crate::{commands::Command, exit};
use clap::{
    Args, CommandFactory, FromArgMatches, Parser, Subcommand,
    error::{ContextKind, ErrorKind},
};
use std::{collections::BTreeSet, ffi::OsString};

/// Subcommands of Oh My Pi that this program lacks. They are refused, so that none is taken for a prompt.
const UNSUPPORTED: &[&str] = &[
    "auth-gateway",
    "bench",
    "browser-relay",
    "cleanse",
    "collab",
    "compress",
    "dry-balance",
    "gallery",
    "git",
    "grep",
    "grievances",
    "if-bench",
    "images",
    "ps",
    "render",
    "say",
    "share",
    "shell",
    "ssh",
    "tiny-models",
    "ttsr",
    "usage",
    "worktree",
];

/// Words that people try as subcommands, each with what does that job.
const MEANT: &[(&str, &str)] = &[
    ("auth", "omp login"),
    ("disable", "omp plugin disable"),
    ("discover", "omp plugin discover"),
    ("enable", "omp plugin enable"),
    ("extensions", "omp list"),
    ("remove", "omp uninstall"),
    ("resume", "omp --resume"),
    ("sessions", "omp --resume"),
    ("upgrade", "omp update` or `omp plugin upgrade"),
    ("version", "omp --version"),
];

/// A coding agent for the terminal
#[derive(Parser)]
#[command(name = "omp", version, args_override_self = true)]
#[command(override_usage = "omp [options] [@files...] [messages...]\n       omp <command> [args] [flags]")]
pub struct Cli {
    #[command(flatten)]
    args: RunArgs,
    #[command(subcommand)]
    command: Option<Command>,
}

pub enum Invocation {
    Run(RunArgs),
    Command(RunArgs, Command),
}

/// The first word that is neither a flag nor a flag's value, unless a flag before it says that a prompt follows.
fn first_word<'a>(flags: &clap::Command, argv: &'a [OsString]) -> Option<&'a str> {
    let mut words = argv.iter().skip(1).map(|word| word.to_str().unwrap_or_default()).peekable();
    while let Some(word) = words.next() {
        let Some(name) = word.strip_prefix('-') else { return Some(word) };
        let is_named = |flag: &&clap::Arg| match name.strip_prefix('-') {
            Some(long) => flag.get_long() == long.split('=').next(),
            None => flag.get_short().is_some_and(|short| name.ends_with(short)),
        };
        let flag = flags.get_arguments().find(is_named);
        if word == "--" || flag.is_some_and(|flag| ["print", "mode"].contains(&flag.get_id().as_str())) {
            return None;
        }
        if flag.is_some_and(|flag| flag.get_action().takes_values()) && !name.contains('=') {
            words.next_if(|value| !value.starts_with('-'));
        }
    }
    None
}

/// Why `word` must not start a prompt: it is, or nearly is, a subcommand.
fn refusal(word: &str) -> Option<String> {
    let as_prompt = format!("To send it as a prompt, put `--` first: omp -- {word} …");
    if UNSUPPORTED.contains(&word) {
        return Some(format!("`omp {word}` is not supported by this version. {as_prompt}"));
    }
    let not_a_command = |meant: &str| format!("`{word}` is not a command. Did you mean `{meant}`? {as_prompt}");
    if let Some((_, meant)) = MEANT.iter().find(|(tried, _)| *tried == word) {
        return Some(not_a_command(meant));
    }
    let cli = Cli::command();
    let mut names = cli.get_subcommands().map(clap::Command::get_name).chain(UNSUPPORTED.iter().copied());
    let slips = |name: &str| if name.len() < 4 { 0 } else { 1 + usize::from(name.len() > 7) };
    // One slip turns a short name into many real words, so it must have the same letters.
    let letters = |text: &str| text.chars().collect::<BTreeSet<_>>();
    let word = &word.to_lowercase();
    let near = names.find(|name| {
        strsim::damerau_levenshtein(word, name) <= slips(name).max(usize::from(letters(word) == letters(name)))
    })?;
    Some(not_a_command(&format!("omp {near}")))
}

/// Long flags that omp does not know are set aside for extensions, each with the word after it, which may be its value.
fn parse_run(mut flags: clap::Command, mut argv: Vec<OsString>) -> Option<RunArgs> {
    let mut foreign = Vec::new();
    loop {
        let error = match flags.try_get_matches_from_mut(&argv) {
            Ok(matches) => {
                let mut args = RunArgs::from_arg_matches(&matches).ok()?;
                args.extension_args = foreign;
                return Some(args);
            }
            Err(error) => error,
        };
        let flag =
            error.get(ContextKind::InvalidArg).filter(|_| error.kind() == ErrorKind::UnknownArgument)?.to_string();
        let at = argv.iter().position(|word| word.to_string_lossy().split('=').next() == Some(&flag))?;
        if !flag.starts_with("--") || flag == "--version" {
            return None;
        }
        let has_value =
            argv[at] == *flag && argv.get(at + 1).is_some_and(|next| !next.to_string_lossy().starts_with(['-', '@']));
        foreign.extend(argv.drain(at..=at + usize::from(has_value)).map(|word| word.to_string_lossy().into_owned()));
    }
}

/// Exits with the usual message about a flag that nothing knows.
pub fn refuse_unknown_flag() {
    Cli::parse();
}

/// Exits on `--help`, `--version` or a mistake.
pub fn parse(mut argv: Vec<OsString>) -> Invocation {
    // A prompt needs only the flags, and building every subcommand takes time.
    let flags = RunArgs::augment_args(clap::Command::new("omp")).args_override_self(true);
    // `omp acp` takes every flag of a run, also after its name.
    let is_launch = argv.get(1).is_some_and(|word| word == "launch");
    match argv.get(1).and_then(|word| word.to_str()) {
        Some("acp") => argv[1] = "--mode=acp".into(),
        Some("-v") => argv[1] = "--version".into(),
        Some("launch") => drop(argv.remove(1)),
        _ => {}
    }
    let word = first_word(&flags, &argv).filter(|word| !is_launch && word.len() < 30 && !word.contains(' '));
    if !word.is_some_and(|word| word == "help" || Command::has_subcommand(word)) {
        if let Some(refusal) = word.and_then(refusal) {
            exit::complain(&refusal);
            std::process::exit(exit::USAGE);
        }
        if let Some(args) = parse_run(flags, argv.clone()) {
            return Invocation::Run(args);
        }
    }
    let wants_help = argv.iter().any(|word| ["-h", "--help", "help"].iter().any(|flag| word == flag));
    let matches =
        Cli::command().after_help(if wants_help { help::reference() } else { String::new() }).get_matches_from(argv);
    match Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.exit()) {
        Cli { args, command: Some(command) } => Invocation::Command(args, command),
        Cli { args, command: None } => Invocation::Run(args),
    }
}
