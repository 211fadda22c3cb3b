mod bench;
mod editing;
mod rules;
mod tools;
