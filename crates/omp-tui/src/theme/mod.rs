//! Themes: a colour for each token, and the glyphs that the interface is drawn with.

mod color;
mod palette;
mod symbols;
mod token;

use serde_json::Value;

pub use color::{Color, ColorDepth};
use palette::{BUILT_IN, LIGHT, Palette, TITANIUM};
pub use symbols::Symbols;
use token::TOKENS;
pub use token::Token;

/// How many variables a colour may pass through before it counts as a cycle.
const MAX_VARIABLE_DEPTH: usize = 16;

/// Whether the terminal's background is dark or light.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Appearance {
    Dark,
    Light,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Theme {
    colors: Vec<Color>,
    /// The `symbols` entry of a theme file.
    symbols: Value,
}

impl Theme {
    fn from_palette(palette: &Palette) -> Self {
        Self { colors: TOKENS.iter().map(|&(_, hue)| palette.color(hue)).collect(), symbols: Value::Null }
    }

    pub fn default_for(appearance: Appearance) -> Self {
        Self::from_palette(if appearance == Appearance::Dark { &TITANIUM } else { &LIGHT })
    }

    pub fn built_in(name: &str) -> Option<Self> {
        BUILT_IN.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, it)| Self::from_palette(it))
    }

    pub fn built_in_names() -> impl Iterator<Item = &'static str> {
        BUILT_IN.iter().map(|(name, _)| *name)
    }

    /// Reads a theme file. A token that is missing or wrong keeps its default colour; the wrong ones are described
    /// in the second result.
    pub fn parse(file: &Value, appearance: Appearance) -> (Self, Vec<String>) {
        let mut theme = Self { symbols: file["symbols"].clone(), ..Self::default_for(appearance) };
        let Some(colors) = file["colors"].as_object() else {
            return (theme, vec!["it has no \"colors\" object".to_owned()]);
        };
        let mut problems = Vec::new();
        for (color, &(name, _)) in theme.colors.iter_mut().zip(TOKENS) {
            let older_name = if name == "thinkingMax" { "thinkingXhigh" } else { name };
            match colors.get(name).or(colors.get(older_name)).map(|value| resolve(value, &file["vars"])) {
                Some(Ok(resolved)) => *color = resolved,
                Some(Err(problem)) => problems.push(format!("{name}: {problem}")),
                None => {}
            }
        }
        (theme, problems)
    }

    pub fn color(&self, token: Token) -> Color {
        self.colors[token as usize]
    }

    pub(crate) fn named_colors(&self) -> impl Iterator<Item = (&'static str, Color)> {
        TOKENS.iter().zip(&self.colors).map(|(&(name, _), &color)| (name, color))
    }

    /// Shows additions in blue instead of green.
    pub fn for_color_blindness(mut self) -> Self {
        for token in [Token::ToolDiffAdded, Token::ToolSuccessBg] {
            if let Color::Rgb(red, green, blue) = self.color(token) {
                self.colors[token as usize] = Color::Rgb(red, green.midpoint(blue), green.max(blue));
            }
        }
        self
    }

    /// The glyphs for this theme. A `preset` that the user chose wins over the theme's own.
    pub fn symbols(&self, preset: Option<&str>) -> Symbols {
        let own = self.symbols.as_str().or(self.symbols["preset"].as_str());
        Symbols::preset(preset.or(own).unwrap_or_default()).customised(&self.symbols)
    }
}

fn resolve<'a>(mut value: &'a Value, variables: &'a Value) -> Result<Color, String> {
    for _ in 0..MAX_VARIABLE_DEPTH {
        let Some(text) = value.as_str().map(str::trim) else {
            let index = value.as_u64().and_then(|index| u8::try_from(index).ok());
            return index.map(Color::Indexed).ok_or_else(|| format!("{value} is not a colour"));
        };
        if text.is_empty() {
            return Ok(Color::Default);
        }
        if let Some(color) = Color::from_hex(text) {
            return Ok(color);
        }
        value = variables.get(text).ok_or_else(|| format!("\"{text}\" is neither a colour nor a variable"))?;
    }
    Err("its variables refer to each other".to_owned())
}
