//! The arguments of the plugin commands.

use clap::{Args, Subcommand, ValueEnum};
use omp_discovery::Scope;

#[derive(Clone, Copy, ValueEnum)]
enum ScopeName {
    User,
    Project,
}

#[derive(Args)]
pub struct Flags {
    /// Whose plugins: yours in every project, or this project's
    #[arg(long, global = true, ignore_case = true)]
    scope: Option<ScopeName>,
    /// The same as --scope project
    #[arg(short, long, global = true, conflicts_with = "scope")]
    local: bool,
    /// Print JSON
    #[arg(long, global = true)]
    pub json: bool,
}

impl Flags {
    pub fn scope(&self) -> Option<Scope> {
        match self.scope {
            Some(ScopeName::User) => Some(Scope::User),
            Some(ScopeName::Project) => Some(Scope::Project),
            None => self.local.then_some(Scope::Project),
        }
    }
}

// Without `skip`, its group would take the same name as that of the variant which flattens it.
#[derive(Args)]
#[group(skip)]
pub struct Install {
    /// name@marketplace, npm:package@version, a git URL or owner/repo with #revision, or ./folder
    #[arg(required = true)]
    pub targets: Vec<String>,
    /// Replace a marketplace's plugin that is installed already
    #[arg(long)]
    pub force: bool,
    /// Fetch and check, but install nothing
    #[arg(long)]
    pub dry_run: bool,
}

#[derive(Args)]
pub struct Names {
    /// As `omp list` shows them
    #[arg(required = true)]
    pub plugins: Vec<String>,
}

#[derive(Args)]
pub struct Features {
    pub plugin: String,
    /// Switch these on
    #[arg(long, value_name = "FEATURES", value_delimiter = ',')]
    pub enable: Vec<String>,
    /// Switch these off
    #[arg(long, value_name = "FEATURES", value_delimiter = ',')]
    pub disable: Vec<String>,
    /// Switch these on and all others off
    #[arg(long, value_name = "FEATURES", value_delimiter = ',')]
    pub set: Option<Vec<String>>,
}

#[derive(Subcommand)]
pub enum Action {
    /// Install plugins from a marketplace, npm, git or a folder
    Install(Install),
    /// Remove plugins
    #[command(alias = "remove")]
    Uninstall(Names),
    /// List the installed plugins
    List,
    /// Use a folder as a plugin, in place
    Link { folder: String },
    /// Name each problem of the installed plugins
    Doctor {
        /// Fetch what is missing, and drop what is gone
        #[arg(long)]
        fix: bool,
    },
    /// Show or choose a plugin's optional features
    Features(Features),
    /// Read and change a plugin's settings
    Config {
        #[command(subcommand)]
        action: ConfigAction,
    },
    /// Switch plugins on
    Enable(Names),
    /// Switch plugins off, and keep them
    Disable(Names),
    /// Add, update and remove marketplaces
    Marketplace {
        #[command(subcommand)]
        action: Option<MarketplaceAction>,
    },
    /// List the plugins that marketplaces offer
    Discover { marketplace: Option<String> },
    /// Get newer versions of all plugins, or install one again from its source
    Upgrade { plugin: Option<String> },
}

#[derive(Subcommand)]
pub enum ConfigAction {
    /// Show every setting
    List { plugin: String },
    /// Print one value
    Get { plugin: String, key: String },
    /// Set one value
    Set {
        plugin: String,
        key: String,
        #[arg(allow_negative_numbers = true)]
        value: String,
    },
    /// Go back to the default
    Delete { plugin: String, key: String },
    /// Check the values of one plugin, or of all
    Validate { plugin: Option<String> },
}

#[derive(Subcommand)]
pub enum MarketplaceAction {
    /// Add one from ./folder, owner/repo, a git URL or the URL of a catalog
    Add { source: String },
    /// Forget one; plugins installed from it stay
    #[command(alias = "rm")]
    Remove { name: String },
    /// Fetch catalogs again
    Update { name: Option<String> },
    /// List the marketplaces
    List,
    /// List the plugins that marketplaces offer
    Discover { marketplace: Option<String> },
    /// Install plugins
    Install(Install),
    /// Remove plugins
    Uninstall(Names),
    /// List the installed plugins
    Installed,
    /// Get newer versions of all plugins, or install one again from its source
    Upgrade { plugin: Option<String> },
}
