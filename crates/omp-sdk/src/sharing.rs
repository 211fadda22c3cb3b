//! `/export` and `/share`.

use anyhow::{Context, Result, bail};
use omp_agent::{Outcome, Session, SlashCommand, commands::dialogs};
use omp_core::{fs, process, secrets::Secrets, text};
use omp_session::export;
use std::{process::Command, sync::Arc, time::Duration};

const UPLOAD_TIMEOUT: Duration = Duration::from_secs(120);

pub(crate) fn commands() -> Vec<SlashCommand> {
    vec![
        SlashCommand::new("export", "[path]", "Write this session as a web page", |session, path| async move {
            let written = session.with_log(|log| {
                export::write(log, session.config(), Some(path.as_str()).filter(|path| !path.is_empty()))
            })?;
            Outcome::output(format!("Exported to `{}`", written.display()))
        }),
        SlashCommand::new("share", "", "Upload this session as a secret gist", share),
    ]
}

async fn share(session: Arc<Session>, _: String) -> Result<Outcome> {
    let config = session.config();
    let folder = fs::private_temp_dir()?;
    let page = folder.path().join("session.html");
    // What leaves the machine is masked even where the user has turned masking off.
    let own = (!config.settings.get(&omp_core::settings::SECRETS_ENABLED))
        .then(|| Secrets::collect(&config.paths, &config.env, &config.cwd));
    let own = own.transpose()?;
    fs::write_private(
        &page,
        session.with_log(|log| export::page(log, own.as_ref().unwrap_or(&config.secrets)))?.as_bytes(),
    )?;

    if let Some(extensions) = session.feature::<omp_extensions::Extensions>()
        && let Some(shared) = extensions.share(&page).await
    {
        return Outcome::output(shared?);
    }
    let gh = process::which("gh", config.env.real("PATH"));
    let gh = gh.context("/share needs the GitHub CLI: install `gh` from https://cli.github.com and run `gh auth login`. /export works without it.")?;
    let warning = "Anyone with the link can read all of it: every branch, file and command output. Known keys and tokens are masked.";
    if !dialogs(&session, "/share asks before it uploads; use /export.")?
        .confirm("Upload this session as a secret gist?", warning)
        .await
    {
        return Ok(Outcome::Done);
    }
    let mut command = Command::new(gh);
    command.args(["gist", "create", "--desc", "An omp session"]).arg(&page);
    let output = process::output(command, &[], UPLOAD_TIMEOUT).await?;
    if !output.status.success() {
        bail!("gh could not make the gist: {}", text::one_line(&text::decode(&output.stderr), 400));
    }
    Outcome::output(format!("Shared at {}", text::decode(&output.stdout).trim()))
}
