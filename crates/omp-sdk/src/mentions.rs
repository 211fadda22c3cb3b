//! Attaches the files that a prompt names with `@`.

use async_trait::async_trait;
use omp_agent::{Hook, Prompt, Session};
use omp_core::{
    Content, Message, id,
    message::{FileMention, MentionedFile, text_of},
    tool::ToolHost,
};
use serde_json::json;
use tokio_util::sync::CancellationToken;

const MAX_FILES: usize = 20;

pub(crate) struct Mentions;

/// What follows each `@` that starts a word: up to the next blank, or what is in quotes.
fn mentions(text: &str) -> impl Iterator<Item = &str> {
    let starts = text
        .match_indices('@')
        .filter(|(at, _)| text[..*at].chars().next_back().is_none_or(|c| c.is_whitespace() || c == '('));
    starts.filter_map(|(at, _)| {
        let rest = omp_core::text::head(&text[at + 1..], 4096);
        match rest.strip_prefix('"') {
            Some(quoted) => quoted.split_once('"').map(|(path, _)| path),
            None => rest.split(char::is_whitespace).next(),
        }
    })
}

#[async_trait]
impl Hook for Mentions {
    async fn on_prompt(&self, session: &Session, prompt: &Prompt, _: &str, cancel: &CancellationToken) {
        let exists = |path: &&str| !path.is_empty() && session.workspace().resolve(path).exists();
        let mut files = Vec::<MentionedFile>::new();
        // Attachments share a third of the window; the model can read the rest itself.
        let mut bytes_left = session.model_facts().context_window as usize * 4 / 3;
        for mention in mentions(&prompt.text) {
            let path =
                [mention, mention.trim_end_matches(['.', ',', ';', ':', '!', '?', ')'])].into_iter().find(exists);
            let Some(path) = path.filter(|path| files.iter().all(|file| file.path != *path)) else { continue };
            let read = session.call_tool("read", json!({ "path": path }), cancel.clone()).await;
            let content = text_of(&read.content);
            if !read.is_error && content.len() <= bytes_left {
                bytes_left -= content.len();
                let image = read.content.into_iter().find(|block| matches!(block, Content::Image { .. }));
                files.push(MentionedFile { path: path.to_owned(), content, image });
            }
            if files.len() == MAX_FILES {
                break;
            }
        }
        if !files.is_empty() {
            session.tell(Message::FileMention(FileMention { files, timestamp: id::now_ms() }));
        }
    }
}
