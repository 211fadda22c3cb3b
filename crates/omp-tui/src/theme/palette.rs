//! The built-in themes. Each is a small palette from which every token takes its colour.

use super::Color;

/// A place in a palette.
#[derive(Clone, Copy)]
pub(super) enum Hue {
    Muted,
    Dim,
    Faint,
    Raised,
    Surface,
    GreenSurface,
    RedSurface,
    Blue,
    Cyan,
    Green,
    Yellow,
    Orange,
    Red,
    Purple,
    /// The terminal's own foreground.
    Default,
}

pub(super) struct Palette([u32; Hue::Default as usize]);

impl Palette {
    pub(super) fn color(&self, hue: Hue) -> Color {
        self.0.get(hue as usize).map_or(Color::Default, |&rgb| Color::from_rgb(rgb))
    }
}

#[rustfmt::skip]
pub(super) const TITANIUM: Palette = Palette([
    0x9aa3b2, 0x737d8c, 0x434a57, 0x2a2f3a, 0x20242c, 0x1b2e24, 0x362126,
    0x74b2f5, 0x6fcfd4, 0x8fcf8a, 0xe3c078, 0xeda06c, 0xf07f86, 0xbfa0f2,
]);

#[rustfmt::skip]
pub(super) const LIGHT: Palette = Palette([
    0x565f6e, 0x737b89, 0xc3c9d3, 0xe7ebf2, 0xf2f4f8, 0xe2f5e5, 0xfce8e8,
    0x1c62c4, 0x0a7480, 0x22763a, 0x8a6100, 0xb24e0d, 0xc22d3b, 0x7a44c4,
]);

#[rustfmt::skip]
pub(super) const BUILT_IN: &[(&str, Palette)] = &[
    ("titanium", TITANIUM),
    ("dark", TITANIUM),
    ("light", LIGHT),
    ("catppuccin-macchiato", Palette([
        0xa5adcb, 0x8087a2, 0x494d64, 0x363a4f, 0x2c2f44, 0x2c3b3f, 0x3f2f42,
        0x8aadf4, 0x8bd5ca, 0xa6da95, 0xeed49f, 0xf5a97f, 0xed8796, 0xc6a0f6,
    ])),
    ("ember", Palette([
        0xb0a597, 0x877d70, 0x4f473e, 0x342e28, 0x27231f, 0x252e1e, 0x38221f,
        0xf0a860, 0x8cc4b0, 0xafc474, 0xe8c872, 0xe88a58, 0xee7468, 0xd89ab0,
    ])),
    ("paper", Palette([
        0x655c50, 0x80776a, 0xd2c9b8, 0xeee7d8, 0xf6f1e6, 0xe6f0d8, 0xf8e2da,
        0x2a6496, 0x1d7268, 0x4c7020, 0x856000, 0xa84f14, 0xb3342a, 0x84478c,
    ])),
];
