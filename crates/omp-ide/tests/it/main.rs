mod bench;
mod clang;
mod debugger;
mod faults;
mod python;
