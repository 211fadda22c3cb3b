//! Lets `read` take what is not plain text: documents, databases, archives, notebooks and merge conflicts.

mod archive;
mod conflicts;
mod converted;
mod notebook;
mod office;
mod pdf;
mod sqlite;
mod table;
mod target;

pub use pdf::pdf_to_markdown;

use omp_tools::Reader;
use std::sync::Arc;

/// The readers for one session, which numbers its merge conflicts by itself.
pub fn readers() -> Vec<Arc<dyn Reader>> {
    vec![
        Arc::new(conflicts::Conflicts::default()),
        Arc::new(archive::Archives),
        Arc::new(sqlite::Databases),
        Arc::new(converted::Converted::default()),
        Arc::new(notebook::Notebooks),
    ]
}
