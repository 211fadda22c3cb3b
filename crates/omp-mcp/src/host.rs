//! What servers need from the program around them.

use anyhow::Result;
use omp_agent::Session;
use omp_ai::{Models, http::reqwest::Client};
use omp_core::{Config, Ui, ui::Headless};
use std::{
    path::PathBuf,
    sync::{Arc, Weak},
};

pub struct Host {
    pub(crate) config: Arc<Config>,
    pub(crate) models: Arc<Models>,
    pub(crate) session: Weak<Session>,
    /// Answers while there is no session.
    ui: Arc<dyn Ui>,
}

impl Host {
    pub(crate) fn of(session: &Session) -> Arc<Self> {
        let (config, models) = (session.config().clone(), session.models().clone());
        Arc::new(Self { config, models, session: Arc::downgrade(&session.shared()), ui: Arc::new(Headless) })
    }

    /// For talking to servers outside a session.
    pub fn alone(config: Arc<Config>, ui: Arc<dyn Ui>) -> Result<Arc<Self>> {
        Ok(Arc::new(Self { models: Arc::new(Models::new(config.clone())?), config, session: Weak::new(), ui }))
    }

    pub(crate) fn ui(&self) -> Arc<dyn Ui> {
        self.session.upgrade().map_or_else(|| self.ui.clone(), |session| Session::ui(&session))
    }

    pub(crate) fn http(&self, url: &str) -> Result<Client> {
        self.models.client("mcp", url)
    }

    pub(crate) fn roots(&self) -> Vec<PathBuf> {
        let extra = self.session.upgrade().map(|session| session.workspace().extra_dirs.clone());
        std::iter::once(self.config.cwd.clone()).chain(extra.unwrap_or_default()).collect()
    }
}
