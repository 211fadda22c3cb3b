//! The interactive interface, seen through a terminal emulator.

mod composer;
mod dialogs;
mod emulator;
mod extensions;
mod keys;
mod lifecycle;
mod speech;
mod subagents;
mod transcript;
