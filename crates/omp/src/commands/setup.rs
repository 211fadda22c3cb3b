//! `omp setup`.

use crate::exit::say;
use anyhow::Result;
use omp_sdk::Options;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Component {
    /// The kernel of the eval tool
    Python,
    /// The runtime of TypeScript extensions
    Js,
    /// The model for speech to text
    Stt,
}

#[derive(clap::Args)]
pub struct Args {
    component: Component,
    /// Only say whether it is there
    #[arg(short, long)]
    check: bool,
}

pub async fn run(args: Args, options: &Options) -> Result<()> {
    let config = super::load_config(options)?;
    say(match args.component {
        Component::Python => omp_eval::setup_python(&config, args.check).await?,
        Component::Js => omp_extensions::setup_js(&config, args.check).await?,
        Component::Stt => super::speech::setup(&config, args.check).await?,
    })
}
