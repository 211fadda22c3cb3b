//! The terminal interface.

use crate::launch::Launch;
use anyhow::{Result, bail};
use omp_sdk::Prompt;

/// `prompts` come from the command line. The caller closes the agent.
pub async fn run(_launch: Launch, _prompts: Vec<Prompt>) -> Result<()> {
    bail!("The terminal interface is not part of this build. Use -p.")
}
