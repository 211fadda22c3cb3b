//! The manual page, made from the definitions of the flags and subcommands.

use super::{Cli, help};
use anyhow::Result;
use clap::{Command, CommandFactory};
use clap_mangen::{
    Man,
    roff::{Roff, roman},
};

/// One page with every subcommand, where clap_mangen would make a page for each.
pub fn page() -> Result<String> {
    let (cli, mut page) = (Cli::command(), Vec::new());
    let man = Man::new(cli.clone());
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    let mut synopsis = Roff::new();
    synopsis.control("SH", ["SYNOPSIS"]);
    for usage in cli.get_overridden_usage().map(ToString::to_string).unwrap_or_default().lines() {
        synopsis.text([roman(usage.trim())]).control("br", []);
    }
    synopsis.to_writer(&mut page)?;
    man.render_options_section(&mut page)?;

    let mut rest = Roff::new().control("SH", ["COMMANDS"]).to_roff();
    describe_subcommands(&cli, "omp", &mut rest)?;
    let mut end = Roff::new();
    end.control("SH", ["ENVIRONMENT"]);
    for (names, meaning) in help::VARIABLES {
        end.control("TP", []).text([roman(*names)]).text([roman(*meaning)]);
    }
    end.control("SH", ["EXIT STATUS"]).text([roman(help::EXIT_CODES)]);
    end.control("SH", ["SEE ALSO"]).text([roman("`omp read omp://` lists the pages of the whole manual.")]);
    Ok(String::from_utf8(page)? + &rest + &end.to_roff())
}

fn describe_subcommands(parent: &Command, path: &str, page: &mut String) -> Result<()> {
    for command in parent.get_subcommands().filter(|command| !command.is_hide_set()) {
        let path = format!("{path} {}", command.get_name());
        let about = command.get_about().map(ToString::to_string).unwrap_or_default();
        *page += &Roff::new().control("SS", [path.as_str()]).text([roman(about)]).to_roff();
        let mut options = Vec::new();
        Man::new(command.clone().disable_help_flag(true)).render_options_section(&mut options)?;
        *page += &String::from_utf8(options)?.replace(".SH OPTIONS\n", "");
        describe_subcommands(command, &path, page)?;
    }
    Ok(())
}
