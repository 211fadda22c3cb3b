//! An omp that Homebrew installed is Homebrew's to replace.

use super::{ADVICE, Args, hand_over};
use anyhow::{Context, Result};
use serde_json::Value;
use std::{
    path::{Path, PathBuf},
    process::Command,
};

pub struct Keg {
    brew: PathBuf,
    /// With its tap, since another tap's `omp` is another program.
    formula: String,
}

impl Keg {
    /// The keg of a binary at `PREFIX/Cellar/NAME/VERSION/bin/omp`.
    pub fn holding(binary: &Path) -> Result<Option<Self>> {
        let folders: Vec<_> = binary.ancestors().collect();
        let [_, _, keg, rack, cellar, prefix, ..] = folders[..] else { return Ok(None) };
        if !cellar.ends_with("Cellar") {
            return Ok(None);
        }
        let receipt = std::fs::read(keg.join("INSTALL_RECEIPT.json")).unwrap_or_default();
        let receipt: Value = serde_json::from_slice(&receipt).unwrap_or_default();
        let tap = receipt["source"]["tap"].as_str();
        let tap = tap.with_context(|| format!("Homebrew has no record of the tap of {}. {ADVICE}", keg.display()))?;
        let formula = format!("{tap}/{}", rack.file_name().unwrap_or_default().display());
        Ok(Some(Self { brew: prefix.join("bin/brew"), formula }))
    }

    pub fn update(&self, args: Args) -> Result<()> {
        let action: &[_] = match args {
            Args { check: true, .. } => &["upgrade", "--dry-run"],
            Args { force: true, .. } => &["reinstall"],
            _ => &["upgrade"],
        };
        hand_over(Command::new(&self.brew).args(action).arg(&self.formula))
    }
}
