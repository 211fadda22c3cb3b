//! Tells a program's options from its operands, as `getopt_long` does.

use crate::script::{Word, listed};

pub struct Arguments<'a> {
    options: Vec<(&'a Word, Option<&'a Word>)>,
    pub operands: Vec<&'a Word>,
}

impl<'a> Arguments<'a> {
    /// `valued` lists the options that take the next word as their value.
    pub fn new(words: &'a [Word], valued: &str) -> Self {
        let (mut options, mut operands) = (Vec::new(), Vec::new());
        let mut words = words.iter();
        while let Some(word) = words.next() {
            if word.text == "--" {
                operands.extend(words.by_ref());
            } else if is_option(word) {
                options.push((word, if takes_value(word, valued) { words.next() } else { None }));
            } else {
                operands.push(word);
            }
        }
        Self { options, operands }
    }

    /// Whether one of the letters in `short` or the names in `long` is given, the latter perhaps abbreviated.
    pub fn has(&self, short: &str, long: &str) -> bool {
        self.options.iter().any(|(option, _)| match option.text.strip_prefix("--") {
            Some(given) => {
                let given = given.split_once('=').map_or(given, |(name, _)| name);
                long.split_ascii_whitespace().any(|name| name.starts_with(given))
            }
            None => option.text.contains(|letter: char| short.contains(letter)),
        })
    }

    /// The values of the options in `names`: from `-o x`, `-ox` or `--output=x`.
    pub fn values(&self, names: &str) -> Vec<Word> {
        let value = |(option, next): &(&Word, Option<&Word>)| {
            if takes_value(option, names) {
                return next.cloned();
            }
            names.split_ascii_whitespace().find_map(|name| {
                let rest = option.text.strip_prefix(name)?;
                match name.starts_with("--") {
                    true => rest.starts_with('=').then(|| option.after(name.len() + 1)),
                    false => Some(option.after(name.len())),
                }
            })
        };
        self.options.iter().filter_map(value).collect()
    }

    pub fn options(&self) -> impl Iterator<Item = &str> {
        self.options.iter().map(|(option, _)| option.text.as_str())
    }

    pub fn operand(&self, index: usize) -> &str {
        self.operands.get(index).map_or("", |word| word.text.as_str())
    }
}

/// Splits the options that lead `words` from the rest, for programs whose options end at the first operand.
pub fn split_leading<'a>(words: &'a [Word], valued: &str) -> (Arguments<'a>, &'a [Word]) {
    let mut end = 0;
    while let Some(word) = words.get(end).filter(|word| is_option(word)) {
        end += if takes_value(word, valued) { 2 } else { 1 };
        if word.text == "--" {
            break;
        }
    }
    let (options, rest) = words.split_at(end.min(words.len()));
    (Arguments::new(options, valued), rest)
}

fn is_option(word: &Word) -> bool {
    word.text.len() > 1 && word.text.starts_with('-')
}

fn takes_value(option: &Word, valued: &str) -> bool {
    if option.text.starts_with("--") {
        return listed(valued, &option.text);
    }
    // In a cluster such as `-euo`, the first letter that takes a value takes the rest of the word, if there is any.
    let takes = |letter: u8| valued.split_ascii_whitespace().any(|name| name.as_bytes() == [b'-', letter]);
    option.text.bytes().position(takes) == Some(option.text.len() - 1)
}
