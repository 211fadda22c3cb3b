//! Text with the differences taken out that a model cannot see or does not reproduce.

/// The ASCII character that a typographic one is mistaken for.
pub fn plain(c: char) -> char {
    match c {
        '\u{2018}' | '\u{2019}' => '\'',
        '\u{201C}' | '\u{201D}' => '"',
        '\u{2010}'..='\u{2015}' | '\u{2212}' => '-',
        '\u{A0}' | '\u{202F}' => ' ',
        other => other,
    }
}

pub struct Folded {
    pub text: String,
    /// Offsets in `text` and in the original, after each stretch that changed length.
    shifts: Vec<(usize, usize)>,
}

impl Folded {
    /// Line ends become `\n`. With `loose`, blanks before them go too, and typography becomes ASCII.
    pub fn new(original: &str, loose: bool) -> Self {
        let (mut text, mut shifts, mut start) = (String::with_capacity(original.len()), Vec::new(), 0);
        for line in original.split_inclusive('\n') {
            let ended = line.strip_suffix("\r\n").or(line.strip_suffix('\n'));
            let body = ended.map_or(line, |body| if loose { body.trim_end() } else { body });
            if loose {
                for (at, c) in body.char_indices() {
                    text.push(plain(c));
                    if plain(c) != c {
                        shifts.push((text.len(), start + at + c.len_utf8()));
                    }
                }
            } else {
                text.push_str(body);
            }
            start += line.len();
            if ended.is_some() {
                text.push('\n');
                if body.len() + 1 != line.len() {
                    shifts.push((text.len(), start));
                }
            }
        }
        Self { text, shifts }
    }

    pub fn original_offset(&self, offset: usize) -> usize {
        let passed = &self.shifts[..self.shifts.partition_point(|(folded, _)| *folded <= offset)];
        passed.last().map_or(offset, |(folded, original)| original + offset - folded)
    }
}
