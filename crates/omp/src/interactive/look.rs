//! How the interface looks and which keys it answers to, from the settings and the user's files.

use anyhow::{Context, Result};
use omp_core::{Config, settings, yaml};
use omp_sdk::Agent;
use omp_tui::keys::Keymap;
use omp_tui::terminal::{Capabilities, Graphics, Size};
use omp_tui::theme::Appearance;
use omp_tui::{Layout, Screen, Symbols, Theme};
use serde_json::Value;
use std::collections::BTreeSet;
use std::path::PathBuf;

/// The settings that every frame needs, read once.
pub struct Look {
    pub theme: String,
    pub symbols: Symbols,
    pub hyperlinks: bool,
    pub composer_shape: String,
    pub completion_rows: usize,
    pub hide_thinking: bool,
    pub hide_tools: bool,
    /// The protocol for images and the most room that one may take, if images are shown.
    pub images: Option<(Graphics, Size)>,
}

impl Look {
    /// Reads the settings, and gives `screen` their theme, or `preview` in its place.
    pub fn apply(agent: &Agent, terminal: &Capabilities, preview: Option<&str>, screen: &mut Screen) -> Self {
        let config = agent.session().config();
        let settings = &config.settings;
        let name = preview.map_or_else(|| settings.get(theme_setting(terminal.appearance)), str::to_owned);
        let theme = load_theme(agent, name.trim(), terminal.appearance).unwrap_or_else(|error| {
            config.warn(format!("Theme {name}: {error:#}"));
            Theme::default_for(terminal.appearance)
        });
        let image_room =
            Size { columns: settings.get(&settings::MAX_IMAGE_COLUMNS), rows: settings.get(&settings::MAX_IMAGE_ROWS) };
        let look = Self {
            symbols: theme.symbols(settings.explicit(&settings::SYMBOL_PRESET).as_deref()),
            theme: name.trim().to_owned(),
            hyperlinks: match settings.get(&settings::HYPERLINKS).as_str() {
                "auto" => terminal.hyperlinks,
                choice => choice == "always",
            },
            composer_shape: settings.get(&settings::COMPOSER_SHAPE),
            completion_rows: settings.get(&settings::AUTOCOMPLETE_MAX_VISIBLE),
            hide_thinking: settings.get(&settings::HIDE_THINKING_BLOCK),
            hide_tools: settings.get(&settings::HIDE_TOOL_ACTIVITY),
            images: terminal.graphics.filter(|_| settings.get(&settings::SHOW_IMAGES)).zip(Some(image_room)),
        };
        let painter = screen.restyle();
        painter.theme = if settings.get(&settings::COLOR_BLIND_MODE) { theme.for_color_blindness() } else { theme };
        painter.hyperlinks = look.hyperlinks;
        look
    }

    pub fn layout(&self, width: usize) -> Layout<'_> {
        Layout { width, symbols: &self.symbols, hyperlinks: self.hyperlinks }
    }
}

pub fn theme_setting(appearance: Appearance) -> &'static settings::Setting<String> {
    match appearance {
        Appearance::Dark => &settings::THEME_DARK,
        Appearance::Light => &settings::THEME_LIGHT,
    }
}

/// The user's own folder, then those of plugins and of the project.
pub fn theme_folders(agent: &Agent) -> Vec<PathBuf> {
    let own = agent.session().config().paths.agent.join("themes");
    [own].into_iter().chain(agent.customization().discovered().theme_dirs.iter().cloned()).collect()
}

/// The built-in themes, then those in files.
pub fn theme_names(folders: &[PathBuf]) -> Vec<String> {
    let files = folders.iter().flat_map(std::fs::read_dir).flatten().flatten();
    let names = files.filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".json")?.to_owned()));
    let own: BTreeSet<_> = names.filter(|name| Theme::built_in(name).is_none()).collect();
    Theme::built_in_names().map(str::to_owned).chain(own).collect()
}

fn load_theme(agent: &Agent, name: &str, appearance: Appearance) -> Result<Theme> {
    if let Some(theme) = Theme::built_in(name) {
        return Ok(theme);
    }
    let config = agent.session().config();
    let mut paths = theme_folders(agent).into_iter().map(|folder| folder.join(format!("{name}.json")));
    let path = paths.find(|path| path.exists()).context("there is none of that name; /theme lists them")?;
    let (shown, text) = (config.paths.shorten(&path), omp_core::fs::read_text(&path)?.unwrap_or_default());
    let file: Value = jsonc_parser::parse_to_serde_value(&text, &Default::default()).context(shown.clone())?;
    let (theme, problems) = Theme::parse(&file, appearance);
    if !problems.is_empty() {
        config.warn(format!("{shown}: {}", problems.join("; ")));
    }
    Ok(theme)
}

/// The default keys, under the default profile's bindings, under this profile's.
pub fn load_keymap(config: &Config) -> Keymap {
    let mut keymap = Keymap::default();
    let mut folders = vec![&config.paths.agent];
    if config.paths.agent.starts_with(config.paths.default_agent.with_file_name("profiles")) {
        folders.insert(0, &config.paths.default_agent);
    }
    for folder in folders {
        let spellings = ["yml", "yaml", "json"].map(|extension| folder.join("keybindings").with_extension(extension));
        let Some(path) = spellings.iter().find(|path| path.exists()) else { continue };
        match yaml::read_mapping(path).map(|bindings| keymap.customise(&bindings.unwrap_or_default().into())) {
            Ok(problems) if problems.is_empty() => {}
            Ok(problems) => config.warn(format!("{}: {}", config.paths.shorten(path), problems.join("; "))),
            Err(error) => config.warn(format!("{error:#}")),
        }
    }
    keymap
}
