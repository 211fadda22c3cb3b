use crate::{Token, theme::Color};

/// How text looks. Colours stay tokens until they are written, so a change of theme needs no new layout.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Style {
    pub fg: Option<Token>,
    pub bg: Option<Token>,
    /// Colours that another program chose. They win over the tokens.
    pub(crate) exact_fg: Option<Color>,
    pub(crate) exact_bg: Option<Color>,
    /// Bit `n` stands for the SGR attribute `n`.
    attributes: u16,
}

impl Style {
    pub const PLAIN: Self = Self { fg: None, bg: None, exact_fg: None, exact_bg: None, attributes: 0 };

    pub const fn fg(self, token: Token) -> Self {
        Self { fg: Some(token), ..self }
    }

    pub const fn on(self, token: Token) -> Self {
        Self { bg: Some(token), ..self }
    }

    pub const fn bold(self) -> Self {
        self.with(1)
    }

    pub const fn italic(self) -> Self {
        self.with(3)
    }

    pub const fn underline(self) -> Self {
        self.with(4)
    }

    pub const fn reverse(self) -> Self {
        self.with(7)
    }

    pub const fn strike(self) -> Self {
        self.with(9)
    }

    pub(super) const fn without(self, code: u16) -> Self {
        Self { attributes: self.attributes & !(1 << code), ..self }
    }

    pub(super) const fn with(self, code: u16) -> Self {
        Self { attributes: self.attributes | 1 << code, ..self }
    }

    pub(crate) fn attribute_codes(self) -> impl Iterator<Item = u16> {
        (1..=9).filter(move |code| self.attributes & 1 << code != 0)
    }
}

impl From<Token> for Style {
    fn from(token: Token) -> Self {
        Self::PLAIN.fg(token)
    }
}
