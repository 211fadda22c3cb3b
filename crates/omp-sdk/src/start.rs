//! Which log and which model a session starts with.

use crate::{History, Options};
use anyhow::{Context, Result};
use omp_agent::Session;
use omp_ai::Selected;
use omp_core::{Config, Level};
use omp_session::{Location, Log, listing};

pub(crate) fn open_log(config: &Config, options: &Options) -> Result<(Location, Log)> {
    let mut location = Location::standard(config);
    location.dir = options.named_session_dir(&config.paths, &config.env, &config.cwd).or(location.dir);
    let stored = location.dir.clone().unwrap_or_default();
    location.dir = location.dir.filter(|_| !options.ephemeral);
    let find = |wanted: &str| listing::find(&config.paths, Some(&stored), &config.cwd, wanted);
    let log = match &options.history {
        History::New => Log::new(&location, None),
        History::Continue => match listing::in_project(&config.paths, &stored, &config.cwd).next() {
            Some(latest) => Log::open(&latest.path, &location)?,
            None => Log::new(&location, None),
        },
        History::Resume(wanted) => Log::open(&find(wanted)?, &location)?,
        History::Fork { session, at } => {
            let path = find(session)?;
            let mut original = Log::read(&path, &location.blobs)?;
            at.as_deref().map(|entry| original.move_to(Some(entry))).transpose()?;
            original.fork(&location, Some(&path))?
        }
    };
    Ok((location, log))
}

/// The model that the options name, else the session's own, else the user's default.
pub(crate) async fn choose_model(session: &Session, options: &Options) -> Result<()> {
    let models = session.models();
    let in_selector =
        options.model.as_deref().and_then(|selector| selector.split_once('/')).map(|(provider, _)| provider);
    // A gateway may want the key before it lists its models.
    if let (Some(key), Some(provider)) = (&options.api_key, options.provider.as_deref().or(in_selector)) {
        models.set_api_key(provider, key);
    }
    let selected = match (&options.model, options.provider.as_deref()) {
        (Some(selector), provider) => Some(models.resolve(selector, provider).await?),
        (None, Some(provider)) => Some(Selected { model: models.default_of(provider).await?, thinking: None }),
        (None, None) => None,
    };
    let saved_thinking = session.with_log(|log| log.branch().thinking);
    let selected = match selected {
        Some(selected) => Some(Selected { thinking: selected.thinking.or(saved_thinking), ..selected }),
        None => match session.restore_model().await {
            Ok(()) if session.model().is_some() => None,
            Ok(()) => Some(models.default_model().await?),
            // Only a model that the user has named may take the conversation over.
            Err(error) => {
                let default =
                    models.role("default").await?.with_context(|| format!("{error:#}. Name another with --model"))?;
                session.notify(Level::Warning, format!("{error:#}. Going on with {}.", default.model.selector()));
                Some(default)
            }
        },
    };
    match selected {
        Some(selected) => session.set_model(Selected { thinking: options.thinking.or(selected.thinking), ..selected }),
        None => options.thinking.into_iter().for_each(|level| session.set_thinking(level)),
    }
    if let Some((key, model)) = options.api_key.as_ref().zip(session.model()) {
        models.set_api_key(&model.provider, key);
    }
    Ok(())
}
