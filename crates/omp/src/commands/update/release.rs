//! Replaces the binary with a later release that is signed with this build's key. `packaging/` makes the releases.

use super::Args;
use crate::exit::complain;
use anyhow::{Context, Result, ensure};
use base64::{Engine, prelude::BASE64_STANDARD};
use flate2::read::GzDecoder;
use omp_ai::http::{download, read_body};
use omp_core::{env::Env, fs, id::sha256_hex, process};
use ring::signature::{ED25519, UnparsedPublicKey};
use semver::Version;
use serde::Deserialize;
use std::{collections::HashMap, fs::File, path::Path, process::Command, time::Duration};

const SMALL_FILE: Limits = Limits { bytes: 64 << 10, time: Duration::from_secs(60) };
const ARCHIVE: Limits = Limits { bytes: 256 << 20, time: Duration::from_secs(30 * 60) };
const TRIAL_TIME: Duration = Duration::from_secs(30);
const BINARY: &str = "bin/omp";

struct Limits {
    bytes: usize,
    time: Duration,
}

pub struct Releases<'a> {
    /// With GitHub's layout below it: `latest/download/FILE` and `download/vVERSION/FILE`.
    pub url: &'a str,
    /// An Ed25519 public key, in base64.
    pub key: &'a str,
    pub target: &'a str,
}

#[derive(Deserialize)]
struct Manifest {
    name: String,
    version: String,
    /// Of each target's archive.
    sha256: HashMap<String, String>,
}

impl Releases<'_> {
    /// Both variables are read by the compiler, so nothing at run time can change them.
    pub fn of_this_build() -> Option<Self> {
        let url = option_env!("OMP_RELEASE_URL").filter(|url| !url.is_empty())?;
        Some(Self { url, key: option_env!("OMP_RELEASE_KEY").unwrap_or_default(), target: env!("OMP_TARGET") })
    }

    /// Updates `binary`, whose version is `current`, and returns what to tell the user.
    pub async fn update(&self, binary: &Path, current: &str, args: Args) -> Result<String> {
        let manifest = self.latest().await?;
        let (current, latest) = (Version::parse(current)?, Version::parse(&manifest.version)?);
        if latest < current {
            return Ok(format!("omp {current} is newer than the latest release, {latest}, and stays."));
        }
        if latest == current && (args.check || !args.force) {
            return Ok(format!("omp {current} is up to date."));
        }
        let checksum = manifest.sha256.get(self.target);
        let checksum = checksum.with_context(|| format!("omp {latest} has no build for {}.", self.target))?;
        if args.check {
            return Ok(format!("omp {latest} is available; this is {current}."));
        }
        let installed = self.install(binary, &latest, checksum).await;
        installed.with_context(|| format!("The update to {latest} failed, and omp is as it was"))?;
        Ok(format!("Updated omp from {current} to {latest}."))
    }

    async fn latest(&self) -> Result<Manifest> {
        let key = BASE64_STANDARD.decode(self.key).ok().filter(|key| key.len() == 32);
        let key = key.context("This omp was built without a valid OMP_RELEASE_KEY, so it can verify no release.")?;
        let manifest = self.download("latest/download/manifest.json", SMALL_FILE).await?;
        let signature = self.download("latest/download/manifest.json.sig", SMALL_FILE).await?;
        let is_signed = UnparsedPublicKey::new(&ED25519, key).verify(&manifest, &signature).is_ok();
        ensure!(is_signed, "The latest release at {} is not signed with this build's key, and is refused.", self.url);
        let manifest: Manifest = serde_json::from_slice(&manifest).context("The release's manifest cannot be read")?;
        ensure!(manifest.name == "omp", "The latest release at {} is of {}, not of omp.", self.url, manifest.name);
        Ok(manifest)
    }

    async fn install(&self, binary: &Path, version: &Version, checksum: &str) -> Result<()> {
        let folder = binary.parent().unwrap_or(binary);
        // Beside the binary, since only a rename within one file system is atomic.
        let stage = tempfile::Builder::new().prefix(".omp-").tempdir_in(folder);
        let stage = stage.with_context(|| format!("cannot write to {}", folder.display()))?;
        let name = format!("omp-{}", self.target);
        let archive = self.download(&format!("download/v{version}/{name}.tar.gz"), ARCHIVE).await?;
        ensure!(sha256_hex(&archive) == checksum, "{name}.tar.gz has the wrong checksum");
        tar::Archive::new(GzDecoder::new(&archive[..])).unpack(&stage).context("cannot unpack it")?;

        let package = stage.path().join(name);
        let new = package.join(BINARY);
        let mut trial = Command::new(&new);
        trial.arg("--version");
        let answer = process::output(trial, &[], TRIAL_TIME).await.context("the new program does not run here")?;
        ensure!(answer.status.success(), "the new program does not run here ({})", answer.status);
        let answer = String::from_utf8_lossy(&answer.stdout);
        ensure!(answer.trim() == format!("omp {version}"), "the new program calls itself `{:.80}`", answer.trim());

        std::fs::set_permissions(&new, binary.metadata()?.permissions())?;
        File::open(&new)?.sync_all()?;
        std::fs::rename(&new, binary).with_context(|| format!("cannot replace {}", binary.display()))?;
        if let Some(prefix) = folder.parent().filter(|_| binary.ends_with(BINARY)) {
            refresh_companions(&package, prefix);
        }
        Ok(())
    }

    async fn download(&self, path: &str, limits: Limits) -> Result<Vec<u8>> {
        let url = format!("{}/{path}", self.url);
        follow(&url, limits).await.with_context(|| format!("Cannot download {url}"))
    }
}

/// Renews those of the package's other files that are installed: completions, the manual page, the speech engine.
fn refresh_companions(package: &Path, prefix: &Path) {
    for new in ignore::WalkBuilder::new(package).standard_filters(false).build().flatten() {
        let Ok(old) = new.path().strip_prefix(package).map(|path| prefix.join(path)) else { continue };
        // A link leads to a file that something else installed.
        if old.symlink_metadata().is_ok_and(|old| old.is_file())
            && let Err(error) = (|| fs::write_atomic(&old, &std::fs::read(new.path())?))()
        {
            complain(&format!("{error:#}"));
        }
    }
}

/// Where the redirects lead does not matter: only the signature is trusted.
async fn follow(url: &str, limits: Limits) -> Result<Vec<u8>> {
    let fetch = async {
        let mut response = download(&Env::of_process(), "github", url).await?;
        anyhow::Ok(read_body(&mut response, limits.bytes).await?)
    };
    let body = tokio::time::timeout(limits.time, fetch).await.context("it takes too long")??;
    ensure!(body.len() <= limits.bytes, "it is larger than {} KiB", limits.bytes >> 10);
    Ok(body)
}
