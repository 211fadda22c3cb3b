//! What omp's tests run against.

mod model;

pub use model::{Reply, Request, ScriptedModel, Wire};
