//! `/export` and `/share`.

use anyhow::{Context, Result};
use omp_agent::{Outcome, Session, SlashCommand, commands::dialogs};
use omp_core::{fs, process, program};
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
    // Reading the stored logins makes them known as secrets. Those that cannot be read are in no session.
    drop(session.models().stored().await);
    let secrets = config.secrets_for_export()?;
    fs::write_private(&page, session.with_log(|log| export::page(log, secrets))?.as_bytes())?;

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
    let address = program::answer(command, UPLOAD_TIMEOUT).await.context("The gist could not be made")?;
    Outcome::output(format!("Shared at {address}"))
}
