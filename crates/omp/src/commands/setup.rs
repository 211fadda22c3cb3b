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
    #[arg(required_unless_present = "check")]
    component: Option<Component>,
    /// Only say whether it is there; alone, of every component
    #[arg(short, long)]
    check: bool,
}

pub async fn run(args: Args, options: &Options) -> Result<()> {
    let config = super::load_config(options)?;
    let set_up = async |component| match component {
        Component::Python => omp_eval::setup_python(&config, args.check).await,
        Component::Js => omp_extensions::setup_js(&config, args.check).await,
        Component::Stt => super::speech::setup(&config, args.check).await,
    };
    if let Some(component) = args.component {
        return say(set_up(component).await?);
    }
    for component in <Component as clap::ValueEnum>::value_variants() {
        say(set_up(*component).await.unwrap_or_else(|error| format!("{error:#}")))?;
    }
    Ok(())
}
