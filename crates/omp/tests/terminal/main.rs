//! The interactive interface, seen through a terminal emulator.

mod composer;
mod dialogs;
mod emulator;
mod lifecycle;
mod transcript;
