mod bench;
mod edit;
mod files;
mod properties;
mod search;
mod shell;
