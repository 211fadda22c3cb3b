//! Carries out a plugin command.

use super::{
    args::{Action, ConfigAction, Features, Install, MarketplaceAction, Names},
    report::Report,
    views,
};
use anyhow::Result;
use omp_core::Config;
use omp_discovery::Scope;
use omp_plugins::{InstallOptions, Installer, Plugin, Progress};
use std::sync::Arc;

pub struct Runner {
    pub config: Arc<Config>,
    /// `None` is the user's scope for what is new, and any scope for what is installed.
    pub scope: Option<Scope>,
    pub progress: Progress,
}

fn changed(line: String) -> Report {
    Report::of_changes(vec![Ok(line)])
}

impl Runner {
    pub async fn run(&self, action: Action) -> Result<Report> {
        match action {
            Action::Install(install) => self.install(install).await,
            Action::Uninstall(names) => self.uninstall(names).await,
            Action::List => views::installed(&self.config, self.scope),
            Action::Link { folder } => {
                let installer = self.installer().await?;
                installer.link(&folder, self.scope.unwrap_or(Scope::User)).await.map(changed)
            }
            Action::Doctor { fix } => self.doctor(fix).await,
            Action::Features(features) => self.features(features).await,
            Action::Config { action } => self.configure(action).await,
            Action::Enable(names) => self.switch(names, true).await,
            Action::Disable(names) => self.switch(names, false).await,
            Action::Marketplace { action } => self.marketplace(action.unwrap_or(MarketplaceAction::List)).await,
            Action::Discover { marketplace } => views::offered(&self.config, marketplace.as_deref()),
            Action::Upgrade { plugin } => self.upgrade(plugin).await,
        }
    }

    async fn marketplace(&self, action: MarketplaceAction) -> Result<Report> {
        match action {
            MarketplaceAction::Add { source } => {
                let installer = self.installer().await?;
                let added = installer.add_marketplace(source.trim()).await?;
                Ok(Report { changed: false, ..changed(added) })
            }
            MarketplaceAction::Remove { name } => {
                let installer = self.installer().await?;
                let removed = installer.remove_marketplace(&name).await?;
                Ok(Report { changed: false, ..changed(removed) })
            }
            MarketplaceAction::Update { name } => self.update(name).await,
            MarketplaceAction::List => views::marketplaces(&self.config),
            MarketplaceAction::Discover { marketplace } => views::offered(&self.config, marketplace.as_deref()),
            MarketplaceAction::Install(install) => self.install(install).await,
            MarketplaceAction::Uninstall(names) => self.uninstall(names).await,
            MarketplaceAction::Installed => views::installed(&self.config, self.scope),
            MarketplaceAction::Upgrade { plugin } => self.upgrade(plugin).await,
        }
    }

    async fn installer(&self) -> Result<Installer> {
        Installer::open(self.config.clone(), self.progress.clone()).await
    }

    fn find(&self, name: &str) -> Result<Plugin> {
        omp_plugins::find(&self.config, name, self.scope)
    }

    async fn install(&self, install: Install) -> Result<Report> {
        let Install { targets, force, dry_run } = install;
        let options = InstallOptions { scope: self.scope.unwrap_or(Scope::User), force, dry_run };
        let (installer, mut outcomes) = (self.installer().await?, Vec::new());
        for target in targets {
            outcomes.push(installer.install(&target, options).await);
        }
        let report = Report::of_changes(outcomes);
        Ok(Report { changed: report.changed && !dry_run, ..report })
    }

    async fn uninstall(&self, names: Names) -> Result<Report> {
        let (installer, mut outcomes) = (self.installer().await?, Vec::new());
        for name in names.plugins {
            outcomes.push(installer.uninstall(&name, self.scope).await);
        }
        Ok(Report::of_changes(outcomes))
    }

    async fn switch(&self, names: Names, enabled: bool) -> Result<Report> {
        let (installer, mut outcomes) = (self.installer().await?, Vec::new());
        for name in names.plugins {
            outcomes.push(installer.switch(&name, self.scope, enabled).await);
        }
        Ok(Report::of_changes(outcomes))
    }

    async fn upgrade(&self, plugin: Option<String>) -> Result<Report> {
        let installer = self.installer().await?;
        let outcomes = installer.upgrade(plugin.as_deref(), self.scope).await?;
        if outcomes.is_empty() { views::installed(&self.config, self.scope) } else { Ok(Report::of_changes(outcomes)) }
    }

    async fn update(&self, name: Option<String>) -> Result<Report> {
        let names: Vec<String> = match name {
            Some(name) => vec![name],
            None => omp_plugins::marketplaces(&self.config)?.into_iter().map(|known| known.name).collect(),
        };
        if names.is_empty() {
            return views::marketplaces(&self.config);
        }
        let (installer, mut outcomes) = (self.installer().await?, Vec::new());
        for name in names {
            outcomes.push(installer.update_marketplace(&name).await);
        }
        Ok(Report { changed: false, ..Report::of_changes(outcomes) })
    }

    async fn doctor(&self, fix: bool) -> Result<Report> {
        let mut report = Report::default();
        if fix {
            let installer = self.installer().await?;
            report = Report::of_changes(installer.repair().await?);
        }
        report.errors.extend(omp_plugins::diagnose(&self.config)?);
        report.lines.extend(report.errors.is_empty().then(|| "No problems found.".to_owned()));
        Ok(report)
    }

    async fn features(&self, features: Features) -> Result<Report> {
        let Features { plugin: name, enable, disable, mut set } = features;
        let plugin = self.find(&name)?;
        if set.is_none() && enable.is_empty() && disable.is_empty() {
            return views::features(&plugin);
        }
        if let Some(set) = &mut set {
            set.retain(|feature| !feature.is_empty());
        }
        let installer = self.installer().await?;
        installer.choose_features(&plugin, set, enable, disable).await?;
        Ok(Report { changed: true, ..views::features(&self.find(&name)?)? })
    }

    async fn configure(&self, action: ConfigAction) -> Result<Report> {
        let (name, key, value) = match action {
            ConfigAction::List { plugin } => return views::settings(&self.config, &self.find(&plugin)?),
            ConfigAction::Get { plugin, key } => return views::setting(&self.config, &self.find(&plugin)?, &key),
            ConfigAction::Validate { plugin: Some(plugin) } => {
                return views::validation(&self.config, &[self.find(&plugin)?]);
            }
            ConfigAction::Validate { plugin: None } => {
                return views::validation(&self.config, &omp_plugins::installed(&self.config)?);
            }
            ConfigAction::Set { plugin, key, value } => (plugin, key, Some(value)),
            ConfigAction::Delete { plugin, key } => (plugin, key, None),
        };
        let (plugin, installer) = (self.find(&name)?, self.installer().await?);
        installer.configure(&plugin, &key, value.as_deref()).await.map(changed)
    }
}
