//! Tool calls and their results, as editors show them.

use crate::acp;
use omp_core::{Content, ToolOutput, Workspace, files::FileDiff, text};
use omp_sdk::Session;
use serde_json::Value;

const MAX_TITLE_CHARS: usize = 200;
/// The arguments that can stand for a call in its title, the most telling first.
const SUBJECTS: [&str; 7] = ["pattern", "query", "path", "file_path", "url", "name", "op"];

pub fn kind(tool: &str) -> acp::ToolKind {
    match tool {
        "read" => acp::ToolKind::Read,
        "write" | "edit" | "ast_edit" => acp::ToolKind::Edit,
        "grep" | "glob" | "ast_grep" => acp::ToolKind::Search,
        "bash" | "eval" => acp::ToolKind::Execute,
        "web_search" | "browser" => acp::ToolKind::Fetch,
        "todo" => acp::ToolKind::Think,
        _ => acp::ToolKind::Other,
    }
}

/// A call that has just begun.
pub fn describe(session: &Session, id: String, tool: &str, args: Value) -> acp::ToolCall {
    let workspace = session.workspace();
    let access = session.find_tool(tool).map(|tool| tool.access(&args, workspace)).unwrap_or_default();
    let written: Vec<String> = access.writes.iter().map(|path| workspace.display(path)).collect();
    let title = match &access.shell {
        Some((command, _)) => command.clone(),
        None if written.is_empty() => {
            let subject = SUBJECTS.iter().find_map(|name| args[*name].as_str()).unwrap_or_default();
            text::one_line(&format!("{tool} {subject}"), MAX_TITLE_CHARS)
        }
        None => text::one_line(&format!("{tool} {}", written.join(", ")), MAX_TITLE_CHARS),
    };
    let mut locations: Vec<_> = access.writes.into_iter().map(acp::ToolCallLocation::new).collect();
    if locations.is_empty() {
        let target = args["path"].as_str().or(args["file_path"].as_str());
        locations.extend(target.and_then(|target| place(workspace, target)));
    }
    acp::ToolCall::new(id, title)
        .kind(kind(tool))
        .status(acp::ToolCallStatus::InProgress)
        .locations(locations)
        .raw_input(args)
}

/// The file that a target such as `src/main.rs:10-20` names, if it exists.
fn place(workspace: &Workspace, target: &str) -> Option<acp::ToolCallLocation> {
    let readings = [Some((target, "")), target.split_once(':')];
    readings.into_iter().flatten().find_map(|(path, lines)| {
        let path = Some(workspace.resolve(path)).filter(|path| path.is_file())?;
        let line = lines.split(|c: char| !c.is_ascii_digit()).next().and_then(|digits| digits.parse::<u32>().ok());
        Some(acp::ToolCallLocation::new(path).line(line))
    })
}

fn sides(change: &FileDiff) -> (&str, &str) {
    (change.before.as_deref().unwrap_or_default(), change.after.as_deref().unwrap_or_default())
}

pub fn first_change(change: &FileDiff) -> acp::ToolCallLocation {
    let (before, after) = sides(change);
    let same = before.lines().zip(after.lines()).take_while(|(old, new)| old == new).count();
    acp::ToolCallLocation::new(change.path.clone()).line(u32::try_from(same + 1).ok())
}

pub fn diff(change: &FileDiff) -> acp::ToolCallContent {
    let mut diff = acp::Diff::new(change.path.clone(), sides(change).1);
    diff.old_text = change.before.as_deref().map(str::to_owned);
    acp::ToolCallContent::Diff(diff)
}

/// A block of text or an image.
pub fn block(content: &Content) -> Option<acp::ContentBlock> {
    match content {
        Content::Text { text, .. } => Some(acp::ContentBlock::from(text.as_str())),
        Content::Image { data, mime_type } => {
            Some(acp::ContentBlock::Image(acp::ImageContent::new(data.as_str(), mime_type.as_str())))
        }
        _ => None,
    }
}

/// Editors render text as Markdown, and a file's text or a command's output must stay as it is.
pub fn verbatim(text: &str) -> acp::ToolCallContent {
    acp::ToolCallContent::from(omp_core::text::fenced("", text))
}

/// The changes that a call made, or else what it said.
pub fn content(output: &ToolOutput) -> Vec<acp::ToolCallContent> {
    let mut shown: Vec<_> = output.changes.iter().map(diff).collect();
    if shown.is_empty() || output.is_error {
        shown.extend(output.content.iter().filter_map(|part| match part.as_text() {
            Some(text) => Some(verbatim(text)),
            None => block(part).map(acp::ToolCallContent::from),
        }));
    }
    shown
}
