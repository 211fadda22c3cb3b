//! Glob patterns that are compiled when first used.

use globset::{Glob, GlobBuilder, GlobSet, GlobSetBuilder};
use std::sync::{Arc, OnceLock};

#[derive(Clone, Debug, Default)]
pub struct Globs {
    patterns: Vec<String>,
    compiled: Arc<OnceLock<GlobSet>>,
}

fn compile(pattern: &str) -> Result<Glob, globset::Error> {
    let pattern = pattern.trim().trim_start_matches("./").trim_start_matches('/').replace(", ", ",");
    let pattern = if pattern.ends_with('/') { pattern + "**" } else { pattern };
    GlobBuilder::new(&pattern).literal_separator(true).case_insensitive(true).build()
}

impl Globs {
    pub fn new(patterns: Vec<String>) -> Self {
        Self { patterns, compiled: Arc::default() }
    }

    pub fn patterns(&self) -> &[String] {
        &self.patterns
    }

    pub fn is_empty(&self) -> bool {
        self.patterns.is_empty()
    }

    /// Whether a pattern matches all of `name`. One that is not valid matches nothing.
    pub fn matches(&self, name: &str) -> bool {
        let build = || {
            let mut set = GlobSetBuilder::new();
            for glob in self.patterns.iter().filter_map(|pattern| compile(pattern).ok()) {
                set.add(glob);
            }
            set.build().unwrap_or_else(|_| GlobSet::empty())
        };
        !self.is_empty() && self.compiled.get_or_init(build).is_match(name)
    }

    /// Whether a pattern matches the end of `path`, so that it does not matter where the path starts.
    pub fn matches_path(&self, path: &str) -> bool {
        self.matches(path) || path.match_indices('/').any(|(at, _)| self.matches(&path[at + 1..]))
    }

    pub(crate) fn errors(&self) -> Vec<String> {
        self.patterns.iter().filter_map(|pattern| compile(pattern).err()).map(|error| error.to_string()).collect()
    }
}
