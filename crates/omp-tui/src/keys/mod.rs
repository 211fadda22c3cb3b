//! Keys, the actions that they stand for, and the user's bindings between the two.

mod action;
mod key;

use serde_json::Value;

use action::ACTIONS;
pub use action::{Action, Scope};
pub use key::{Code, Key};

/// The keys of every action.
pub struct Keymap {
    /// The user's bindings come first, so they win.
    bindings: Vec<(Key, Action)>,
}

impl Default for Keymap {
    fn default() -> Self {
        let keys = |action: Action| action.default_keys().filter_map(move |chord| Some((chord.parse().ok()?, action)));
        Self { bindings: Action::all().flat_map(keys).collect() }
    }
}

impl Keymap {
    /// Applies a mapping from action names to a chord or a list of chords. Returns what could not be used.
    pub fn customise(&mut self, file: &Value) -> Vec<String> {
        let Some(entries) = file.as_object() else {
            return Vec::from_iter((!file.is_null()).then(|| "expected a mapping from actions to keys".to_owned()));
        };
        let mut problems = Vec::new();
        for (name, value) in entries {
            let Some(action) = Action::named(name.trim()) else {
                problems.push(format!("{name} is not a supported action"));
                continue;
            };
            let chords = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
            let mut keys = Vec::new();
            for chord in chords {
                match chord.as_str().and_then(|chord| chord.parse::<Key>().ok()) {
                    Some(key) => keys.push(key),
                    None => problems.push(format!("{name}: {chord} is not a key")),
                }
            }
            if !keys.is_empty() || chords.is_empty() {
                self.bind(action, &keys);
            }
        }
        problems
    }

    /// Gives `action` these keys alone, and takes them from the actions that they would compete with.
    fn bind(&mut self, action: Action, keys: &[Key]) {
        let competes = |other: Action| (other.scope() == Scope::List) == (action.scope() == Scope::List);
        self.bindings.retain(|(key, other)| *other != action && !(keys.contains(key) && competes(*other)));
        self.bindings.splice(..0, keys.iter().map(|&key| (key, action)));
    }

    pub fn action(&self, key: Key, scope: Scope) -> Option<Action> {
        self.bindings.iter().find(|(bound, action)| *bound == key && action.scope() == scope).map(|&(_, it)| it)
    }

    pub fn keys(&self, action: Action) -> impl Iterator<Item = Key> {
        self.bindings.iter().filter(move |(_, bound)| *bound == action).map(|&(key, _)| key)
    }

    /// A hint such as "Esc to stop", or nothing if the action has no key.
    pub fn hint(&self, action: Action, purpose: &str) -> Option<String> {
        self.keys(action).next().map(|key| format!("{key} {purpose}"))
    }
}

impl Action {
    pub fn all() -> impl Iterator<Item = Self> {
        ACTIONS.iter().map(|entry| entry.action)
    }

    /// Finds an action by its name, or by the unqualified name of older files.
    fn named(name: &str) -> Option<Self> {
        let older = match name {
            "externalEditor" => "app.editor.external",
            "expandTools" => "app.tools.expand",
            "toggleThinking" => "app.thinking.toggle",
            "cycleThinkingLevel" => "app.thinking.cycle",
            "cycleModelForward" => "app.model.cycleForward",
            "cycleModelBackward" => "app.model.cycleBackward",
            "selectModel" => "app.model.select",
            "historySearch" => "app.history.search",
            "togglePlanMode" => "app.plan.toggle",
            _ => name,
        };
        Self::all().find(|it| it.name().eq_ignore_ascii_case(older) || it.name().rsplit('.').next() == Some(name))
    }

    /// The name in `keybindings.yml`.
    pub fn name(self) -> &'static str {
        ACTIONS[self as usize].name
    }

    pub fn description(self) -> &'static str {
        ACTIONS[self as usize].description
    }

    pub fn scope(self) -> Scope {
        ACTIONS[self as usize].scope
    }

    pub fn default_keys(self) -> impl Iterator<Item = &'static str> {
        ACTIONS[self as usize].keys.split_whitespace()
    }
}
