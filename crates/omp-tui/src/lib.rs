//! An inline terminal interface: input, rendering, Markdown, an editor and a picker. It knows nothing of agents.
//!
//! Content is built from [`Line`]s, whose text is inert by construction and whose colours are theme [`Token`]s.
//! A [`Screen`] turns them into bytes, and a [`Terminal`] carries those out and keys in.

pub mod diff;
pub mod highlight;
pub mod keys;
pub mod markdown;
mod screen;
pub mod terminal;
pub mod text;
pub mod theme;
pub mod widgets;

pub use screen::{Frame, Painter, Screen};
pub use terminal::Terminal;
pub use text::{Break, Layout, Line, Style};
pub use theme::{Symbols, Theme, Token};
