//! Everything that is read once at start: paths, environment, settings and the secrets in them.

use crate::{
    env::Env,
    fs,
    paths::Paths,
    secrets::Secrets,
    settings::{self, Settings},
};
use anyhow::{Result, anyhow};
use parking_lot::Mutex;
use std::{
    path::{Path, PathBuf},
    sync::OnceLock,
};

pub struct Config {
    pub paths: Paths,
    pub env: Env,
    pub settings: Settings,
    pub secrets: Secrets,
    /// The folder that omp works in.
    pub cwd: PathBuf,
    /// Whether the project's own code and configuration may take effect.
    pub trusted: bool,
    /// Whether that holds whatever the project comes to contain, as with `--trust`.
    pub trusted_outright: bool,
    /// Stands in for `secrets` in what is exported while masking is off.
    export_secrets: Option<OnceLock<Result<Secrets>>>,
    warnings: Mutex<Vec<String>>,
}

impl Config {
    /// `overlays` are the `--config` files.
    pub fn load(paths: Paths, mut env: Env, cwd: PathBuf, overlays: &[PathBuf], trusted: bool) -> Result<Self> {
        let project_dotenv = trusted.then(|| cwd.join(".env"));
        let dotenvs = [project_dotenv, Some(paths.agent.join(".env")), Some(paths.root.join(".env"))];
        let mut warnings: Vec<_> = dotenvs.iter().flatten().flat_map(|file| env.add_file(file)).collect();
        // Other programs read this one too, so what omp cannot parse in it is none of its business.
        env.add_file(&paths.home.join(".env"));

        let listed = env.get("PI_CONFIG_FILES").map(std::env::split_paths).into_iter().flatten();
        let overlays = listed.chain(overlays.iter().cloned()).map(|file| paths.resolve(&cwd, &file.to_string_lossy()));
        let settings = Settings::load(&paths, &cwd, &overlays.collect::<Vec<_>>(), trusted, &mut warnings)?;
        let (secrets, export_secrets) = match settings.get(&settings::SECRETS_ENABLED) {
            true => (find_secrets(&paths, &env, &settings, &cwd)?, None),
            false => (Secrets::default(), Some(OnceLock::new())),
        };
        let warnings = Mutex::new(warnings);
        Ok(Self { paths, env, settings, secrets, cwd, trusted, trusted_outright: false, export_secrets, warnings })
    }

    /// For what outlives the session or leaves the machine, which is masked even where masking is off.
    pub fn secrets_for_export(&self) -> Result<&Secrets> {
        let Some(own) = &self.export_secrets else { return Ok(&self.secrets) };
        let found = own.get_or_init(|| find_secrets(&self.paths, &self.env, &self.settings, &self.cwd));
        found.as_ref().map_err(|error| anyhow!("{error:#}"))
    }

    /// Notes a key or token that is learnt while running.
    pub fn add_secret(&self, value: &str) {
        // After a failure nothing is exported.
        if let Ok(secrets) = self.secrets_for_export() {
            secrets.add(value);
        }
    }

    /// A configuration that sees nothing of this process: `home` is the home folder and `variables` the environment.
    pub fn isolated(home: &Path, cwd: &Path, variables: &[(&str, &str)]) -> Result<Self> {
        let variables = variables.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned()));
        let env = Env::new(variables.chain([("HOME".to_owned(), home.to_string_lossy().into_owned())]));
        let paths = Paths::locate(|name| env.real(name).map(str::to_owned), None)?;
        Self::load(paths, env, cwd.to_owned(), &[], true)
    }

    /// Notes a problem in the set-up that does not stop the run. The front end shows it.
    pub fn warn(&self, warning: impl Into<String>) {
        self.warnings.lock().push(warning.into());
    }

    pub fn take_warnings(&self) -> Vec<String> {
        std::mem::take(&mut self.warnings.lock())
    }

    pub fn project_dirs(&self) -> Vec<&Path> {
        project_dirs(&self.paths, &self.cwd)
    }
}

fn find_secrets(paths: &Paths, env: &Env, settings: &Settings, cwd: &Path) -> Result<Secrets> {
    const ENDINGS: [&str; 4] = ["Token", ".token", "ApiKey", "Password"];
    let secrets = Secrets::collect(paths, env, cwd)?;
    let credentials = settings::definitions().filter(|it| ENDINGS.iter().any(|ending| it.key.ends_with(ending)));
    let credentials = credentials.filter_map(|definition| settings.value(definition.key)?.as_str().map(str::to_owned));
    let broker_token = fs::read_text(&paths.root.join("auth-broker.token")).ok().flatten();
    credentials.chain(broker_token).filter(|value| env.get(value).is_none()).for_each(|value| secrets.add(&value));
    Ok(secrets)
}

/// `cwd` and the folders above it, nearest first, up to the repository's root or else to just below the home folder.
pub fn project_dirs<'a>(paths: &Paths, cwd: &'a Path) -> Vec<&'a Path> {
    let root = fs::repository_root(cwd).or(cwd.starts_with(&paths.home).then_some(&paths.home)).unwrap_or(cwd);
    cwd.ancestors().take_while(|dir| dir.starts_with(root) && *dir != paths.home).collect()
}
