//! What omp knows of source code: structural search and edit, blocks, outlines and parse checks.

mod ast_edit;
mod ast_grep;
mod language;
mod query;
mod rewrite;
mod search;
mod structure;

pub use structure::Syntax;

use omp_core::Tool;
use std::{path::Path, sync::Arc};

/// `ast_grep` and `ast_edit`.
pub fn tools() -> Vec<Arc<dyn Tool>> {
    vec![Arc::new(ast_grep::AstGrep), Arc::new(ast_edit::AstEdit)]
}

/// Whether `pattern` occurs in `text`, read in the language of `path`. This judges a stream rule's `astCondition`.
pub fn matches(pattern: &str, path: &str, text: &str) -> bool {
    let Some(language) = language::of(Path::new(path)) else { return false };
    let queries = [query::Query::new(pattern, Vec::new())];
    query::find(&queries, language, text, &[]).is_some_and(|found| !found.hits.is_empty())
}
