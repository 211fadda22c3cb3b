//! These tests judge the text of commands. None of the commands is run.

mod danger;
mod parsing;
mod patterns;
mod read_only;

use omp_guard::Script;

fn parse(text: &str) -> Script {
    Script::parse(text).unwrap_or_else(|error| panic!("{text}: {error:#}"))
}

fn lines(table: &str) -> impl Iterator<Item = &str> {
    table.lines().map(str::trim).filter(|line| !line.is_empty())
}

/// Fails with every line of `table` for which `holds` does not.
#[track_caller]
fn assert_all(table: &str, holds: impl Fn(&str) -> bool) {
    let failed: Vec<_> = lines(table).filter(|line| !holds(line)).collect();
    assert!(failed.is_empty(), "{failed:#?}");
}
