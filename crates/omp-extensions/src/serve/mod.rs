//! What the host can ask of omp. Each part takes the methods that it knows and hands the rest to the next.

mod actions;
mod facts;
mod ui;

use crate::Extensions;
use anyhow::Result;
use futures_util::{FutureExt, future::BoxFuture};
use serde::de::DeserializeOwned;
use serde_json::Value;

struct Params(Value);

impl Params {
    /// The text under `name`, or an empty one.
    fn text(&self, name: &str) -> &str {
        self.optional_text(name).unwrap_or_default()
    }

    fn optional_text(&self, name: &str) -> Option<&str> {
        self.0[name].as_str()
    }

    fn get<T: DeserializeOwned>(&self, name: &str) -> Result<T> {
        omp_core::json::field(&self.0, name)
    }
}

impl Extensions {
    pub(crate) fn serve<'a>(&'a self, method: &'a str, params: Value) -> BoxFuture<'a, Result<Value>> {
        let served = async move {
            let session = self.session()?;
            self.act(&session, method, &Params(params)).await
        };
        served.boxed()
    }
}
