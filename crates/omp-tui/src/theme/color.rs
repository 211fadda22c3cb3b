use std::fmt::Write;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Color {
    /// The terminal's own colour.
    Default,
    Indexed(u8),
    Rgb(u8, u8, u8),
}

/// How many colours the terminal shows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColorDepth {
    None,
    Indexed,
    True,
}

impl Color {
    pub(super) fn from_rgb(rgb: u32) -> Self {
        let [_, red, green, blue] = rgb.to_be_bytes();
        Self::Rgb(red, green, blue)
    }

    /// Reads `#rgb` or `#rrggbb`.
    pub(super) fn from_hex(text: &str) -> Option<Self> {
        let digits = text.strip_prefix('#').filter(|digits| digits.bytes().all(|byte| byte.is_ascii_hexdigit()))?;
        let full = match digits.len() {
            3 => digits.chars().flat_map(|digit| [digit, digit]).collect(),
            6 => digits.to_owned(),
            _ => return None,
        };
        u32::from_str_radix(&full, 16).ok().map(Self::from_rgb)
    }

    /// Appends this colour's SGR parameters; `layer` is 38 for the foreground and 48 for the background.
    pub(crate) fn write_sgr(self, layer: u8, depth: ColorDepth, out: &mut String) {
        _ = match (self, depth) {
            (Self::Default, _) | (_, ColorDepth::None) => Ok(()),
            (Self::Indexed(index), _) => write!(out, ";{layer};5;{index}"),
            (Self::Rgb(r, g, b), ColorDepth::Indexed) => write!(out, ";{layer};5;{}", nearest_index([r, g, b])),
            (Self::Rgb(r, g, b), ColorDepth::True) => write!(out, ";{layer};2;{r};{g};{b}"),
        };
    }
}

/// The closest entry in the 256-colour table's cube or its grey ramp.
fn nearest_index(rgb: [u8; 3]) -> u8 {
    let steps = rgb.map(|value| if value < 48 { 0 } else { (value.max(75) - 35) / 40 });
    let cube = steps.map(|step| if step == 0 { 0 } else { 55 + 40 * step });
    let mean = rgb.iter().map(|&value| u32::from(value)).sum::<u32>() / 3;
    let grey = (mean.saturating_sub(3) / 10).min(23) as u8;
    let distance = |to: [u8; 3]| rgb.iter().zip(to).map(|(a, b)| u32::from(a.abs_diff(b)).pow(2)).sum::<u32>();
    if distance([8 + 10 * grey; 3]) < distance(cube) {
        232 + grey
    } else {
        16 + 36 * steps[0] + 6 * steps[1] + steps[2]
    }
}
