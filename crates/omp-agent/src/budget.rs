//! What one run of omp has spent, over all of its sessions and subagents.

use anyhow::{Result, bail};
use omp_core::{Config, Usage, settings::MAX_COST};
use parking_lot::Mutex;

#[derive(Default)]
pub struct Budget(Mutex<Usage>);

impl Budget {
    pub fn spent(&self) -> Usage {
        *self.0.lock()
    }

    pub(crate) fn add(&self, usage: Usage) {
        *self.0.lock() += usage;
    }

    pub(crate) fn check(&self, config: &Config) -> Result<()> {
        let (limit, spent) = (config.settings.get(&MAX_COST), self.spent().cost.total);
        if limit > 0.0 && spent >= limit {
            bail!(
                "Stopped at the cost limit: ${spent:.4} of ${limit} is spent. Raise it with --max-cost or {}.",
                MAX_COST.key()
            );
        }
        Ok(())
    }
}
