//! Gives the agent a tool of this program's own, and no others.

use omp_sdk::{Agent, FunctionTool, Options, Tier, ToolChoice, ToolSpec};
use serde_json::json;

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let agent =
        Agent::open(Options { tools: ToolChoice::Only(Vec::new()), ephemeral: true, ..Options::default() }).await?;
    let parameters = json!({ "type": "object", "properties": { "key": { "type": "string" } }, "required": ["key"] });
    let spec = ToolSpec::new("ticket", "Look up a ticket by its key.", parameters);
    agent.add_tool(FunctionTool::new(spec, Tier::Read, |args| async move { Ok(format!("{} is open.", args["key"])) }));
    println!("{}", agent.prompt("Is T-7 done?").await?);
    agent.close().await
}
