use std::time::Duration;

use crate::theme::{Appearance, ColorDepth};

/// A protocol for inline images.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Graphics {
    Kitty,
    Iterm,
}

/// How the terminal raises a desktop notification.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notifier {
    Bell,
    Osc9,
    Osc99,
}

/// What the terminal can do, as far as the environment tells. Asking it would delay the first frame.
#[derive(Clone, Debug)]
pub struct Capabilities {
    pub colors: ColorDepth,
    pub hyperlinks: bool,
    pub graphics: Option<Graphics>,
    pub notifier: Notifier,
    /// Whether it wraps its rows anew when it gets narrower.
    pub reflows: bool,
    /// How long a reported size must stand before it can be trusted. tmux reports at most four sizes a second, and
    /// meanwhile has another one.
    pub resize_lag: Duration,
    /// The best guess until the terminal reports its background.
    pub appearance: Appearance,
}

impl Capabilities {
    /// Judges by the environment variables that `variable` looks up.
    pub fn detect(variable: impl Fn(&str) -> Option<String>) -> Self {
        let value = |name: &str| variable(name).unwrap_or_default();
        let is_set = |name: &str| !value(name).is_empty();
        let (term, program) = (value("TERM"), value("TERM_PROGRAM"));
        // A multiplexer inherits the variables of a terminal whose features it does not pass on.
        let multiplexed = is_set("TMUX") || is_set("ZELLIJ") || term.starts_with("screen") || term.starts_with("tmux");
        let is = |name: &str| !multiplexed && (term.contains(name) || program.to_lowercase().contains(name));

        let colors = match value("COLORTERM").as_str() {
            _ if is_set("NO_COLOR") || term == "dumb" => ColorDepth::None,
            "truecolor" | "24bit" => ColorDepth::True,
            _ if term == "linux" || is("apple_terminal") || is_set("STY") => ColorDepth::Indexed,
            _ => ColorDepth::True,
        };
        let (graphics, notifier) = match () {
            () if is("kitty") => (Some(Graphics::Kitty), Notifier::Osc99),
            () if is("ghostty") => (Some(Graphics::Kitty), Notifier::Osc9),
            () if is("iterm") || is("wezterm") => (Some(Graphics::Iterm), Notifier::Osc9),
            () => (None, Notifier::Bell),
        };
        let hyperlinks = graphics.is_some()
            || ["vscode", "alacritty", "foot"].into_iter().any(is)
            || !multiplexed && ["VTE_VERSION", "WT_SESSION"].into_iter().any(is_set);
        let appearance = match value("COLORFGBG").rsplit(';').next().and_then(|index| index.parse::<u8>().ok()) {
            Some(7 | 9..) => Appearance::Light,
            _ => Appearance::Dark,
        };
        let reflows = multiplexed || !(is_set("XTERM_VERSION") || term == "linux");
        let resize_lag = Duration::from_millis(if multiplexed { 300 } else { 50 });
        Self { colors, hyperlinks, graphics, notifier, reflows, resize_lag, appearance }
    }
}
