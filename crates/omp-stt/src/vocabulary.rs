//! From tokens back to text.

use std::collections::HashMap;

pub struct Vocabulary(HashMap<u32, String>);

impl Vocabulary {
    /// `ids` is the content of `vocab.json`.
    pub fn new(ids: HashMap<String, u32>) -> Self {
        Self(ids.into_iter().map(|(spelling, id)| (id, spelling)).collect())
    }

    pub fn text(&self, tokens: &[u32]) -> String {
        // A token is spelt a character for each byte: a visible one as itself, the others in order from U+0100.
        let invisible: Vec<u8> = (0..=0x20).chain(0x7f..=0xa0).chain([0xad]).collect();
        let byte = |letter: char| u8::try_from(letter).ok().or_else(|| invisible.get(letter as usize - 0x100).copied());
        let letters = tokens.iter().filter_map(|token| self.0.get(token)).flat_map(|spelling| spelling.chars());
        String::from_utf8_lossy(&letters.filter_map(byte).collect::<Vec<_>>()).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_character_may_span_tokens() {
        let vocabulary = Vocabulary::new([("ĠvoilÃ".to_owned(), 7), ("ł".to_owned(), 3)].into());
        assert_eq!(vocabulary.text(&[7, 3]), " voilà");
    }
}
