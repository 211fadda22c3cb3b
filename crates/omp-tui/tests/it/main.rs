mod input;
mod markdown;
mod screen;
mod text;
mod theme;
mod widgets;

use std::sync::LazyLock;

use omp_tui::{Layout, Line, Symbols};
use proptest::test_runner::{Config, RngSeed};

fn layout(width: usize) -> Layout<'static> {
    static SYMBOLS: LazyLock<Symbols> = LazyLock::new(|| Symbols::preset("unicode"));
    Layout { width, symbols: &SYMBOLS, hyperlinks: false }
}

fn plain(rows: &[Line]) -> String {
    rows.iter().map(|row| row.plain().trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}

fn seeded() -> Config {
    Config { cases: 200, rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Config::default() }
}
