//! Claude Code's transcripts: records that form a tree by `uuid` and `parentUuid`.

use super::{blocks, push_joined};
use omp_core::Message;
use serde_json::Value;
use std::collections::{HashMap, HashSet};

/// The branch that ends with the last message of the main conversation.
pub(super) fn messages(records: &[Value]) -> Vec<Message> {
    let is_said = |record: &Value| record["message"].is_object() && record["isSidechain"] != true;
    let mut by_id: HashMap<_, _> =
        records.iter().filter_map(|record| Some((record["uuid"].as_str()?, record))).collect();
    let (mut on_branch, mut next) = (HashSet::new(), records.iter().rfind(|record| is_said(record)));
    while let Some(record) = next {
        on_branch.extend([record["uuid"].as_str(), record["message"]["id"].as_str()].into_iter().flatten());
        next = record["parentUuid"].as_str().and_then(|parent| by_id.remove(parent));
    }
    let mut messages = Vec::new();
    for record in records.iter().filter(|record| is_said(record) && record["isMeta"] != true) {
        // Parallel calls and their results hang off the branch as twigs; they belong to it by their reply's id.
        let message = &record["message"];
        let keys = [&record["uuid"], &message["id"], &message["content"][0]["tool_use_id"]];
        if keys.iter().any(|key| key.as_str().is_some_and(|key| on_branch.contains(key))) {
            on_branch
                .extend(message["content"].as_array().into_iter().flatten().filter_map(|block| block["id"].as_str()));
            blocks::messages(message).into_iter().for_each(|message| push_joined(&mut messages, message));
        }
    }
    messages
}
