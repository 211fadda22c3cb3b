//! Saved sessions: listing them, finding one, and showing one again.

use crate::{acp, calls, editor::Editor, feed, invalid, refusal};
use agent_client_protocol::ErrorCode;
use anyhow::Result;
use omp_core::{Content, Message, ToolOutput, fs, paths::Paths};
use omp_sdk::{Options, Session};
use omp_session::listing::{self, Listed};
use std::path::{Path, PathBuf};

const PAGE: usize = 100;

/// omp's folders, the folder to work in, and the one that the user has named for sessions, if any.
fn locate(options: &Options, cwd: Option<&Path>) -> Result<(Paths, PathBuf, Option<PathBuf>)> {
    let (paths, env, own) = options.locate()?;
    let cwd = cwd.map_or(own, Path::to_path_buf);
    let named = options.named_session_dir(&paths, &env, &cwd);
    Ok((paths, cwd, named))
}

pub fn list(options: &Options, request: acp::ListSessionsRequest) -> Result<acp::ListSessionsResponse> {
    if request.cwd.as_ref().is_some_and(|cwd| !cwd.is_absolute()) {
        return Err(invalid("`cwd` must be an absolute path."));
    }
    let cursor = request.cursor.as_deref().unwrap_or("0");
    let start = cursor.parse::<usize>().map_err(|_| invalid(format!("`{cursor}` is not a cursor of this list.")))?;
    let (paths, cwd, named) = locate(options, request.cwd.as_deref())?;
    let wanted = request.cwd.as_deref().map(fs::real_path);
    let dir = named.or_else(|| wanted.as_ref().map(|project| listing::project_dir(&paths, project)));
    let all: Box<dyn Iterator<Item = Listed>> = match dir {
        Some(dir) => Box::new(listing::in_project(&paths, &dir, &cwd)),
        None => Box::new(listing::everywhere(&paths)),
    };
    let is_wanted = |listed: &Listed| wanted.as_ref().is_none_or(|cwd| fs::real_path(&listed.head.header.cwd) == *cwd);
    let mut found = all.filter(is_wanted).skip(start);
    let page: Vec<_> = found.by_ref().take(PAGE).map(describe).collect();
    let next = found.next().map(|_| (start + PAGE).to_string());
    Ok(acp::ListSessionsResponse::new(page).next_cursor(next))
}

fn describe(listed: Listed) -> acp::SessionInfo {
    let title = Some(listed.name()).filter(|name| !name.is_empty());
    let changed = jiff::Timestamp::try_from(listed.modified).ok().map(|time| format!("{time:.3}"));
    acp::SessionInfo::new(listed.head.header.id, listed.head.header.cwd).title(title).updated_at(changed)
}

/// The file of the session with just this id; a path or the start of an id does not do.
pub fn file_of(options: &Options, id: &acp::SessionId) -> Result<String> {
    let (paths, cwd, named) = locate(options, None)?;
    let dir = named.unwrap_or_else(|| listing::project_dir(&paths, &cwd));
    let id = id.to_string();
    let found = listing::find(&paths, Some(dir.as_path()), &cwd, &id).ok();
    match found.filter(|file| listing::read_head(file).is_ok_and(|head| head.header.id == id)) {
        Some(file) => Ok(file.to_string_lossy().into_owned()),
        None => Err(refusal(ErrorCode::RESOURCE_NOT_FOUND, format!("No saved session has the id `{id}`."))),
    }
}

/// Shows the conversation as far as the model still has it.
pub async fn replay(session: &Session, editor: &Editor) {
    let mut begun = Vec::<String>::new();
    for message in session.messages() {
        editor.link.backlog.room().await;
        let id = feed::new_message_id();
        match &*message {
            Message::User(prompt) => {
                for block in prompt.content.iter().filter_map(calls::block) {
                    editor.update(acp::SessionUpdate::UserMessageChunk(feed::chunk(block, &id)));
                }
            }
            Message::Assistant(reply) => {
                reply.content.iter().for_each(|block| replay_block(session, editor, block, &id));
                begun.extend(reply.tool_calls().map(|call| call.id.clone()));
            }
            Message::ToolResult(result) => {
                let output =
                    ToolOutput { content: result.content.clone(), is_error: result.is_error, ..ToolOutput::default() };
                editor.end_call(&result.tool_call_id, &output);
            }
            Message::CompactionSummary(earlier) | Message::BranchSummary(earlier) => {
                feed::say(editor, format!("**Summary of earlier work**\n\n{}\n\n", earlier.summary));
            }
            other => feed::show_aside(editor, other),
        }
    }
    // Calls that a crash left open would spin for ever. Those that have ended are passed over.
    if !session.is_busy() {
        let unfinished = ToolOutput::error("The session ended before this call did.");
        begun.iter().for_each(|id| editor.end_call(id, &unfinished));
    }
}

fn replay_block(session: &Session, editor: &Editor, block: &Content, id: &acp::MessageId) {
    match block {
        Content::Text { text, .. } => {
            editor.update(acp::SessionUpdate::AgentMessageChunk(feed::chunk(text.as_str(), id)));
        }
        Content::Thinking { thinking, .. } => {
            editor.update(acp::SessionUpdate::AgentThoughtChunk(feed::chunk(thinking.as_str(), id)));
        }
        Content::ToolCall(call) => {
            let (tool, args) = omp_agent::dispatched(&call.name, &call.arguments);
            editor.start_call(calls::describe(session, call.id.clone(), &tool, args));
        }
        Content::RedactedThinking { .. } | Content::Image { .. } => {}
    }
}
