//! `omp acp`, driven as an editor drives it.

mod editor;
mod prompts;
mod sessions;
mod tools;

use omp_testkit::Project;

fn project() -> Project {
    Project::new(env!("CARGO_BIN_EXE_omp"))
}
