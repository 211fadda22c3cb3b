//! What omp's tests run against.

mod model;
mod project;

pub use model::{Reply, Request, ScriptedModel, Wire};
pub use project::{Finished, PATIENCE, Pipe, Project, lacks, until};
