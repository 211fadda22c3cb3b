mod bench;
mod debugger;
mod faults;
mod python;
