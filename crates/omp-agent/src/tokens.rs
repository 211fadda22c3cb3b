//! How full the context window is.

use omp_core::{Content, Message, StopReason, ToolSpec, text::estimate_tokens};
use omp_session::Branch;
use std::sync::Arc;

/// About what providers charge for a screenshot.
const IMAGE_TOKENS: u64 = 1500;
const MESSAGE_OVERHEAD: u64 = 4;

pub fn of_block(block: &Content) -> u64 {
    match block {
        Content::Text { text, .. } | Content::Thinking { thinking: text, .. } => estimate_tokens(text),
        Content::RedactedThinking { data } => estimate_tokens(data) / 2,
        Content::Image { .. } => IMAGE_TOKENS,
        Content::ToolCall(call) => estimate_tokens(&call.name) + estimate_tokens(&call.arguments.to_string()),
    }
}

pub fn of_message(message: &Arc<Message>) -> u64 {
    message.for_model().map_or(0, |sent| MESSAGE_OVERHEAD + sent.content().iter().map(of_block).sum::<u64>())
}

pub fn of_tools(tools: &[ToolSpec]) -> u64 {
    tools.iter().map(|spec| estimate_tokens(&spec.description) + estimate_tokens(&spec.parameters.to_string())).sum()
}

/// The size of the next request by the provider's last count and an estimate of what came since.
/// Without such a count, the estimate of the messages alone and `false`.
pub(crate) fn of_branch(branch: &Branch) -> (u64, bool) {
    let mut unmeasured = 0;
    for (index, item) in branch.items.iter().enumerate().rev() {
        if let Some(reply) = item.message.as_assistant()
            && index >= branch.measured_from
            && reply.usage.prompt() > 0
            && reply.stop_reason != StopReason::Error
        {
            return (reply.usage.prompt() + reply.usage.output + unmeasured, true);
        }
        unmeasured += of_message(&item.message);
    }
    (unmeasured, false)
}

/// `950`, `12.3k`, `1.2M`.
pub fn short(tokens: u64) -> String {
    match tokens {
        0..1000 => tokens.to_string(),
        1000..999_950 => format!("{:.1}k", tokens as f64 / 1e3).replace(".0", ""),
        _ => format!("{:.1}M", tokens as f64 / 1e6).replace(".0", ""),
    }
}
