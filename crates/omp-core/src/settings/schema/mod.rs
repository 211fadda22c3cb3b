//! Every setting, by area.

mod agent;
mod code;
mod collab;
mod discovery;
mod interface;
mod memory;
mod models;
mod outside;
mod safety;
mod team;
mod tools;

pub use agent::*;
pub use code::*;
pub use collab::*;
pub use discovery::*;
pub use interface::*;
pub use memory::*;
pub use models::*;
pub use outside::*;
pub use safety::*;
pub use team::*;
pub use tools::*;

use super::Definition;

/// The areas of the schema with their settings, in the order in which they are listed to users.
pub fn areas() -> Vec<(&'static str, &'static [&'static Definition])> {
    vec![
        ("Interface", interface::DEFINITIONS),
        ("Models", models::DEFINITIONS),
        ("Agent", agent::DEFINITIONS),
        ("Tools", tools::DEFINITIONS),
        ("Subagents and modes", team::DEFINITIONS),
        ("Code", code::DEFINITIONS),
        ("Web and GitHub", outside::DEFINITIONS),
        ("Memory", memory::DEFINITIONS),
        ("Customisation", discovery::DEFINITIONS),
        ("Sharing", collab::DEFINITIONS),
        ("Safety", safety::DEFINITIONS),
    ]
}

pub fn definitions() -> impl Iterator<Item = &'static Definition> {
    areas().into_iter().flat_map(|(_, definitions)| definitions.iter().copied())
}

#[cfg(test)]
mod tests {
    #[test]
    fn keys_are_unique_and_defaults_have_their_settings_type() {
        let mut keys = std::collections::HashSet::new();
        for definition in super::definitions() {
            assert!(keys.insert(definition.key), "{} is defined twice", definition.key);
            assert_eq!(definition.check(definition.default()).ok(), Some(definition.default()), "{}", definition.key);
        }
    }
}
