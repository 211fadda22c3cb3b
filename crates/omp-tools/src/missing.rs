//! What to say of a path that does not exist.

use std::path::Path;

const MAX_COMPARED: usize = 2000;

/// Names the most alike file beside `path`, or else gives `advice`.
pub fn describe(shown: &str, path: &Path, advice: &str) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let entries = path.parent().and_then(|folder| folder.read_dir().ok()).into_iter().flatten().flatten();
    let others = entries.take(MAX_COMPARED).filter_map(|entry| entry.file_name().into_string().ok());
    let distances = others.map(|other| (strsim::damerau_levenshtein(&name, &other.to_lowercase()), other));
    match distances.min().filter(|(slips, near)| *slips <= (name.len() / 5).min(3) && !path.ends_with(near)) {
        Some((_, near)) => {
            format!("{shown} does not exist, but {} does.", Path::new(shown).with_file_name(near).display())
        }
        None => format!("{shown} does not exist. {advice}"),
    }
}
