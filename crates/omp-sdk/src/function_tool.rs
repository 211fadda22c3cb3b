use anyhow::Result;
use async_trait::async_trait;
use omp_core::{
    Tool, ToolContext, ToolOutput, ToolSpec, Workspace,
    model::ModelFacts,
    tool::{Access, Tier},
};
use serde_json::Value;

/// A [`Tool`] made of an async function from JSON arguments to text.
pub struct FunctionTool<F> {
    spec: ToolSpec,
    tier: Tier,
    function: F,
}

impl<F> FunctionTool<F> {
    /// `tier` says what the function may do, which decides when the user is asked first.
    pub fn new<R>(spec: ToolSpec, tier: Tier, function: F) -> Self
    where
        F: Fn(Value) -> R,
    {
        Self { spec, tier, function }
    }
}

#[async_trait]
impl<F, R> Tool for FunctionTool<F>
where
    F: Fn(Value) -> R + Send + Sync,
    R: Future<Output = Result<String>> + Send,
{
    fn name(&self) -> &str {
        &self.spec.name
    }

    fn spec(&self, _: &ModelFacts) -> ToolSpec {
        self.spec.clone()
    }

    fn access(&self, _: &Value, _: &Workspace) -> Access {
        Access::tier(self.tier)
    }

    async fn run(&self, args: Value, _: &ToolContext) -> Result<ToolOutput> {
        Ok(ToolOutput::text((self.function)(args).await?))
    }
}
