use std::borrow::Cow;

use serde_json::Value;

use crate::text::sanitize;

macro_rules! symbols {
    ($($field:ident $key:literal $unicode:literal $nerd:literal $ascii:literal,)*) => {
        /// The glyphs that the interface is drawn with.
        #[derive(Clone, Debug, PartialEq)]
        pub struct Symbols {
            $(pub $field: Cow<'static, str>,)*
            /// Never empty.
            spinner: Vec<String>,
        }

        impl Symbols {
            /// The `nerd` or `ascii` preset; any other name gives `unicode`.
            pub fn preset(name: &str) -> Self {
                let column = match name { "nerd" => 1, "ascii" => 2, _ => 0 };
                let spinner = if name == "ascii" { "|/-\\" } else { "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏" };
                Self {
                    $($field: Cow::Borrowed([$unicode, $nerd, $ascii][column]),)*
                    spinner: spinner.chars().map(String::from).collect(),
                }
            }

            fn by_key(&mut self, key: &str) -> Option<&mut Cow<'static, str>> {
                match key {
                    $($key => Some(&mut self.$field),)*
                    _ => None,
                }
            }
        }
    };
}

symbols! {
    cursor "nav.cursor" "❯" "❯" ">",
    success "status.success" "✓" "\u{f00c}" "+",
    error "status.error" "✗" "\u{f00d}" "x",
    warning "status.warning" "!" "\u{f071}" "!",
    running "status.running" "●" "●" "*",
    checked "checkbox.checked" "■" "\u{f14a}" "[x]",
    unchecked "checkbox.unchecked" "□" "\u{f096}" "[ ]",
    bullet "format.bullet" "•" "•" "-",
    ellipsis "format.ellipsis" "…" "…" "...",
    dot "sep.dot" "·" "·" "|",
    quote "md.quoteBorder" "▎" "▎" "|",
    horizontal "boxRound.horizontal" "─" "─" "-",
    vertical "boxRound.vertical" "│" "│" "|",
    top_left "boxRound.topLeft" "╭" "╭" "+",
    top_right "boxRound.topRight" "╮" "╮" "+",
    bottom_left "boxRound.bottomLeft" "╰" "╰" "+",
    bottom_right "boxRound.bottomRight" "╯" "╯" "+",
    model_icon "icon.model" "" "\u{f2db}" "",
    folder_icon "icon.folder" "" "\u{f07b}" "",
    branch_icon "icon.branch" "" "\u{e0a0}" "",
}

impl Symbols {
    /// Applies a theme's `overrides` and `spinnerFrames`.
    pub(super) fn customised(mut self, section: &Value) -> Self {
        for (key, glyph) in section["overrides"].as_object().into_iter().flatten() {
            if let (Some(slot), Some(glyph)) = (self.by_key(key), glyph.as_str()) {
                *slot = Cow::Owned(sanitize(glyph).into_owned());
            }
        }
        let frames = &section["spinnerFrames"];
        let frames = frames.get("status").unwrap_or(frames).as_array().into_iter().flatten();
        let frames: Vec<_> = frames.filter_map(Value::as_str).map(str::to_owned).collect();
        if !frames.is_empty() {
            self.spinner = frames;
        }
        self
    }

    pub fn spinner(&self, tick: usize) -> &str {
        &self.spinner[tick % self.spinner.len()]
    }

    /// A horizontal line of `cells`.
    pub fn rule(&self, cells: usize) -> String {
        self.horizontal.repeat(cells / crate::text::width(&self.horizontal).max(1))
    }

    /// The dot between the parts of a status or a hint, with its blanks.
    pub fn separator(&self) -> String {
        format!(" {} ", self.dot.trim())
    }
}
