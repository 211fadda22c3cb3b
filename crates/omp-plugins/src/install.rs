//! Installs, upgrades and uninstalls.

use crate::{
    Installer, Plugin,
    marketplaces::marketplaces,
    options::check_features,
    shelf::Shelf,
    source::{Package, Repository, Source, is_path, split_features},
    staging::Staged,
    store,
    transaction::Transaction,
};
use anyhow::{Context, Result, ensure};
use omp_ai::http;
use omp_core::{fs, id};
use omp_discovery::{
    Scope,
    plugins::registry::{Installation, Locked},
    trust,
};
use semver::Version;

/// Beside a plugin from npm or git: what the user typed to install it, with any pin.
const SOURCE_FILE: &str = ".omp-source";

#[derive(Clone, Copy, Debug)]
pub struct InstallOptions {
    pub scope: Scope,
    /// Replace an installed plugin of the same name from a marketplace.
    pub force: bool,
    /// Fetch and check, but install nothing.
    pub dry_run: bool,
}

fn is_newer(offered: &str, installed: &str) -> bool {
    match (Version::parse(offered), Version::parse(installed)) {
        (Ok(offered), Ok(installed)) => offered > installed,
        _ => offered != installed,
    }
}

impl Installer {
    /// `target` is `name@marketplace`, an npm package, a git repository or a folder, with `[features]` after it or not.
    pub async fn install(&self, target: &str, options: InstallOptions) -> Result<String> {
        let target = target.trim();
        let shown = if target.contains("://") { http::display(target) } else { target.to_owned() };
        self.try_install(target, options).await.with_context(|| format!("Cannot install {shown}"))
    }

    /// Uses a folder in place.
    pub async fn link(&self, folder: &str, scope: Scope) -> Result<String> {
        let target = if is_path(folder) { folder.to_owned() } else { format!("./{folder}") };
        self.install(&target, InstallOptions { scope, force: false, dry_run: false }).await
    }

    async fn try_install(&self, target: &str, options: InstallOptions) -> Result<String> {
        let (typed, features) = split_features(target);
        let known: Vec<_> = marketplaces(&self.config)?.into_iter().map(|marketplace| marketplace.name).collect();
        let (source, shelf) = (Source::parse(typed, &known)?, Shelf::of(&self.config, options.scope)?);
        if let Source::Marketplace { plugin, marketplace } = &source {
            ensure!(
                options.force || !shelf.installations.plugins.contains_key(&format!("{plugin}@{marketplace}")),
                "It is installed already. --force installs it again, and `omp plugin upgrade` gets a newer version."
            );
        }
        let staged = self.stage_as(&source, typed).await?;
        let features = features.map(|chosen| check_features(&staged.manifest, chosen)).transpose()?;
        let what = format!("{} {} in {} scope", staged.name, staged.version, options.scope.name());
        if options.dry_run {
            return Ok(format!("Would install {what}."));
        }
        let verb = if staged.folder.is_some() { "Installed" } else { "Linked" };
        let notes = self.shelve(shelf, staged, features, true, options.force).await?;
        Ok(format!("{verb} {what}.{notes}"))
    }

    async fn stage_as(&self, source: &Source, typed: &str) -> Result<Staged> {
        let staged = Box::pin(self.stage(source)).await?;
        if let (Some(folder), Source::Npm(_) | Source::Git(_)) = (&staged.folder, source) {
            fs::write_private(&folder.join(SOURCE_FILE), typed.as_bytes())?;
        }
        Ok(staged)
    }

    /// Puts a plugin in the place of its earlier version, and returns what the user should know, a line each.
    async fn shelve(
        &self,
        mut shelf: Shelf,
        staged: Staged,
        features: Option<Vec<String>>,
        enabled: bool,
        force: bool,
    ) -> Result<String> {
        let (config, mut transaction) = (&*self.config, Transaction::default());
        let in_project = shelf.scope == Scope::Project;
        let was_trusted = in_project
            && trust::demand(&config.paths, &config.cwd)
                .is_some_and(|demand| demand.decision(&config.paths) == Some(true));
        let managed = [store(config), shelf.dir.join("node_modules")];
        ensure!(
            staged.folder.is_some() || !managed.iter().any(|dir| staged.root.starts_with(fs::real_path(dir))),
            "That folder belongs to an installed plugin. Link a copy of it."
        );

        let (from_marketplace, mut package) = (staged.name != staged.package, staged.package.clone());
        let others = std::mem::take(&mut shelf.plugins);
        if let Some(rival) = others.iter().find(|it| it.name != staged.name && it.package.as_ref() == Some(&package)) {
            if from_marketplace {
                package = staged.name.replace('@', "_");
            } else {
                ensure!(force, "{} goes by the same package name. --force replaces it.", rival.name);
                shelf.remove(config, rival, &mut transaction)?;
            }
        }
        let before = shelf.installations.plugins.get(&staged.name).and_then(|entries| entries.first());
        let installed_at = before.map_or_else(id::now_iso, |entry| entry.installed_at.clone());
        let mut enabled_features = features;
        if let Some(previous) = others.iter().find(|plugin| plugin.name == staged.name) {
            enabled_features = enabled_features.or_else(|| previous.features.clone());
            shelf.remove(config, previous, &mut transaction)?;
        }

        let mut root = staged.root.clone();
        if let Some(folder) = &staged.folder {
            let kept = shelf.new_folder(config, &staged.name);
            transaction.rename(folder, &kept)?;
            root = fs::normalize(&kept.join(staged.root.strip_prefix(folder)?));
        }
        transaction.link(&root, &shelf.link_path(&package)?)?;
        let locked = Locked { version: staged.version.clone(), enabled_features, enabled, ..Locked::default() };
        shelf.lock.plugins.insert(package, locked);
        if from_marketplace {
            let installation = Installation {
                scope: shelf.scope.name().to_owned(),
                install_path: root,
                version: staged.version.clone(),
                installed_at,
                last_updated: id::now_iso(),
                git_commit_sha: staged.commit.clone(),
                enabled: (!enabled).then_some(false),
                ..Installation::default()
            };
            shelf.installations.plugins.insert(staged.name.clone(), vec![installation]);
        }
        shelf.save(transaction).await?;

        let placed = shelf.reopen(config)?.plugins.into_iter().filter(|plugin| plugin.name == staged.name);
        let mut notes: Vec<_> = placed.flat_map(|plugin| plugin.problems()).map(|it| format!("\n{it}")).collect();
        // Trust carries over to what the user has just asked for, but is never given here for the first time.
        if was_trusted && let Some(demand) = trust::demand(&config.paths, &config.cwd) {
            demand.remember(&config.paths, true)?;
        } else if in_project && !config.trusted {
            notes.push("\nIt loads once this project is trusted: run `omp trust`, then start omp again.".to_owned());
        }
        Ok(notes.concat())
    }

    pub async fn uninstall(&self, name: &str, scope: Option<Scope>) -> Result<String> {
        let (mut shelf, plugin) = Shelf::holding(&self.config, name, scope)?;
        let mut transaction = Transaction::default();
        shelf.remove(&self.config, &plugin, &mut transaction)?;
        shelf.lock.settings.remove(plugin.package.as_ref().unwrap_or(&plugin.name));
        shelf.save(transaction).await?;
        Ok(format!("Uninstalled {} from {} scope.", plugin.name, plugin.scope.name()))
    }

    /// Where a plugin came from, and how to type that. A linked one has no source.
    pub(crate) fn source_of(&self, shelf: &Shelf, plugin: &Plugin) -> Result<Option<(Source, String)>> {
        if plugin.is_from_marketplace() {
            let (name, marketplace) = plugin.name.rsplit_once('@').context("Its name has no marketplace")?;
            let source = Source::Marketplace { plugin: name.to_owned(), marketplace: marketplace.to_owned() };
            return Ok(Some((source, plugin.name.clone())));
        }
        if let Some(folder) = shelf.own_folder(&self.config, plugin)
            && let Some(typed) = fs::read_text(&folder.join(SOURCE_FILE))?
        {
            return Ok(Some((Source::parse(&typed, &[])?, typed)));
        }
        // Oh My Pi installs with `bun install`, which records the source as a dependency.
        let Some(release) = shelf.packages.dependencies.get(&plugin.name) else { return Ok(None) };
        Ok(Some(match Repository::parse(release) {
            Some(repository) => (Source::Git(repository), release.clone()),
            None => {
                let package = Package::new(&plugin.name, Some(release.as_str()))?;
                (Source::Npm(package), format!("npm:{}@{release}", plugin.name))
            }
        }))
    }

    /// Installs a plugin again from its source, as switched as it was. `always` does so even if nothing is newer.
    pub(crate) async fn renew(&self, shelf: &Shelf, plugin: &Plugin, always: bool) -> Result<String> {
        let (name, old) = (&plugin.name, &plugin.version);
        let Some((source, typed)) = self.source_of(shelf, plugin)? else {
            return Ok(format!("{name} is linked, so it is used as it is in its folder."));
        };
        let current = format!("{name} {old} is up to date.");
        if let Source::Marketplace { plugin, marketplace } = &source {
            let offered = self.listing(plugin, marketplace)?.version;
            if !always && offered.is_some_and(|offered| !is_newer(&offered, old)) {
                return Ok(current);
            }
        }
        let staged = self.stage_as(&source, &typed).await?;
        ensure!(staged.name == *name, "Its source now holds {}. Uninstall it, and install that.", staged.name);
        // A branch moves on without a change of version.
        if !always && !matches!(source, Source::Git(_)) && !is_newer(&staged.version, old) {
            return Ok(current);
        }
        let done = if staged.version == *old {
            format!("Installed {name} {old} again from its source.")
        } else {
            format!("Upgraded {name} from {old} to {}.", staged.version)
        };
        let notes = self.shelve(shelf.reopen(&self.config)?, staged, None, plugin.enabled, false).await?;
        Ok(format!("{done}{notes}"))
    }

    /// Upgrades one plugin, in each scope that has it, or all. One that fails stays as it was, and the rest go on.
    pub async fn upgrade(&self, name: Option<&str>, scope: Option<Scope>) -> Result<Vec<Result<String>>> {
        let mut due = Vec::new();
        match name {
            Some(name) => due = Shelf::matching(&self.config, name, scope)?,
            None => {
                for shelf in Shelf::all(&self.config)? {
                    for plugin in shelf.plugins.iter().filter(|it| scope.is_none_or(|scope| scope == it.scope)) {
                        due.push((shelf.reopen(&self.config)?, plugin.clone()));
                    }
                }
            }
        }
        let mut outcomes = Vec::new();
        for marketplace in marketplaces(&self.config)? {
            let suffix = format!("@{}", marketplace.name);
            if due.iter().any(|(_, plugin)| plugin.name.ends_with(&suffix)) {
                outcomes.push(self.update_marketplace(&marketplace.name).await);
            }
        }
        for (shelf, plugin) in due {
            let renewed = self.renew(&shelf, &plugin, name.is_some()).await;
            outcomes.push(renewed.with_context(|| format!("Cannot upgrade {}", plugin.name)));
        }
        Ok(outcomes)
    }
}
