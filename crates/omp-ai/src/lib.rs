//! Everything between omp and model providers: wires, the catalog, credentials and retries.
//!
//! [`Models`] finds models, and [`Models::complete`] is the one way by which a request leaves.

mod attempt;
mod auth;
mod catalog;
mod complete;
mod fallback;
mod fault;
mod history;
pub mod http;
mod model;
mod models;
mod request;
mod schema;
mod select;
pub mod sqlite;
mod wire;

pub use auth::{Credential, LoginChoice, Stored, Tokens, callback, listener};
pub use model::{Api, Model, Price};
pub use models::Models;
pub use request::{Failure, Observer, Progress, Reply, Request};
pub use select::{ROLES, Selected};
// For the fuzzer, which reads replies without a server.
#[doc(hidden)]
pub use wire::{Assembler, Decoder};
