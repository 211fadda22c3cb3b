//! Times a prompt's snapshots of a folder, with an empty store and then a warm one. The folder is only read.

use anyhow::{Context, Result};
use omp_undo::{History, Origin};
use std::{path::PathBuf, time::Instant};

fn timed<T>(label: &str, work: impl FnOnce() -> Result<T>) -> Result<T> {
    let start = Instant::now();
    let result = work()?;
    println!("  {label:<15}{:>9.1} ms", start.elapsed().as_secs_f64() * 1000.0);
    Ok(result)
}

fn main() -> Result<()> {
    let root = PathBuf::from(std::env::args_os().nth(1).context("Usage: scan FOLDER")?).canonicalize()?;
    let store = omp_core::fs::private_temp_dir()?;
    let history = History::open(store.path(), &root);
    for round in ["empty store", "warm store"] {
        println!("{round}");
        let mut recording = timed("begin", || history.begin(Origin::default()))?;
        timed("before_command", || recording.before_command(&[]))?;
        timed("finish", || recording.finish())?;
    }
    Ok(())
}
