//! `omp setup js`: installs what extensions need and the system lacks.

use crate::runtime::{self, Runtime};
use anyhow::{Context, Result, bail, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use omp_core::{Config, program};
use std::{path::Path, process::Command, time::Duration};

const REGISTRY: &str = "https://registry.npmjs.org";
const TIME_LIMIT: Duration = Duration::from_secs(600);
/// The first Node that lets us change how modules load.
const OLDEST_NODE: (u32, u32) = (20, 6);

struct Package {
    name: &'static str,
    version: &'static str,
    /// Of the archive, in base64.
    sha512: &'static str,
}

/// The TypeScript transpiler that newer versions of Node have built in.
const AMARO: Package = Package {
    name: "amaro",
    version: "1.3.0",
    sha512: "AuQra8VNxiToMaXpQWLEeDZZqo13unyNvKq81VhdtIh0cO9ZE+fElw+rpwrdVwjzomaqB40bin8ycHmoLlhvoQ==",
};

fn bun_package() -> Result<Package> {
    let (name, sha512) = match (std::env::consts::OS, std::env::consts::ARCH) {
        ("linux", "x86_64") => (
            "@oven/bun-linux-x64",
            "D42dKQKqEJGGJ7ECSHkF8BV2M/nTP6ZJPr1p1ph3LHo79R4WPicLRDewd9O7yLRnExExNmr033YebWE8INHAPg==",
        ),
        ("linux", "aarch64") => (
            "@oven/bun-linux-aarch64",
            "2wuCl4uzDRyEcce91YcO/znzgCJPHNQ4tWp8tA24hreFW0jVlOwochNZ4ikPQ7rLFuh13ZpnWj766m3JcrVYhQ==",
        ),
        ("macos", "x86_64") => (
            "@oven/bun-darwin-x64",
            "89GflEv5byPV6J6z+Zxu0l6HOxoNp69bY1gDezNp9Cxjb1Oy+ZHf8+9XrOfEdPxgAItKGsQBzaJTGtHdFYEJRg==",
        ),
        ("macos", "aarch64") => (
            "@oven/bun-darwin-aarch64",
            "4TxAYZCfVYcbjWLSCJQHnSHy6MO+XcVeyntguKYiUZfuYsQAVb3M0urLb4e6GkUosL6r3hfbZUwvjKTiG3uNNQ==",
        ),
        (system, processor) => bail!("There is no Bun for {system} on {processor}. Install Node 20.6 or later."),
    };
    Ok(Package { name, version: "1.5.0", sha512 })
}

async fn install(config: &Config, package: &Package, target: &Path) -> Result<()> {
    let Package { name, version, sha512 } = package;
    // From the real environment alone, as for npm itself.
    let registry = config.env.real("npm_config_registry").or(config.env.real("NPM_CONFIG_REGISTRY"));
    let file = name.rsplit_once('/').map_or(*name, |(_, file)| file);
    let url = format!("{}/{name}/-/{file}-{version}.tgz", registry.unwrap_or(REGISTRY).trim_end_matches('/'));
    let whole = async { anyhow::Ok(omp_ai::http::download(&config.env, "npm", &url).await?.bytes().await?) };
    let ended = tokio::time::timeout(TIME_LIMIT, whole).await.context("it takes too long");
    let archive = ended.flatten().with_context(|| format!("Cannot download {name} {version}"))?;
    let digest = BASE64_STANDARD.encode(ring::digest::digest(&ring::digest::SHA512, &archive));
    ensure!(digest == *sha512, "The download of {name} {version} is not the expected file. Nothing was installed.");

    let staged = runtime::stage(target)?;
    let mut tar = Command::new("tar");
    tar.args(["-xzf", "-", "--strip-components=1", "-C"]).arg(staged.path());
    program::stdout(tar, &archive, TIME_LIMIT).await.with_context(|| format!("Cannot unpack {name}"))?;
    runtime::move_into_place(staged, target)
}

async fn version_of(runtime: &Path) -> Result<String> {
    let mut command = Command::new(runtime);
    command.arg("--version");
    Ok(program::answer(command, Duration::from_secs(20)).await?.trim_start_matches('v').to_owned())
}

fn is_recent_node(version: &str) -> bool {
    let mut numbers = version.split('.').map(|number| number.parse::<u32>().unwrap_or(0));
    (numbers.next().unwrap_or(0), numbers.next().unwrap_or(0)) >= OLDEST_NODE
}

/// Makes extensions able to run, and says on what. With `check_only`, what is missing is an error.
pub async fn setup_js(config: &Config, check_only: bool) -> Result<String> {
    let bun = match runtime::find(config)? {
        Some(Runtime::Bun(bun)) => Some(bun),
        Some(Runtime::Node(node)) => {
            let (version, transpiler) = (version_of(&node).await?, runtime::transpiler(config));
            if is_recent_node(&version) {
                if !transpiler.is_dir() {
                    ensure!(!check_only, "Node {version} needs a transpiler for TypeScript. Run `omp setup js`.");
                    install(config, &AMARO, &transpiler).await?;
                }
                return Ok(format!("Extensions run on Node {version} ({}).", config.paths.shorten(&node)));
            }
            None
        }
        None => None,
    };
    let bun = match bun {
        Some(bun) => bun,
        None => {
            ensure!(!check_only, "Extensions need Bun, or Node 20.6 or later. Run `omp setup js`.");
            let dir = runtime::installed(config, "bun");
            install(config, &bun_package()?, &dir).await?;
            dir.join("bin/bun")
        }
    };
    let version = version_of(&bun).await?;
    Ok(format!("Extensions run on Bun {version} ({}).", config.paths.shorten(&bun)))
}
