//! The blocks of an editor's prompt, as the agent takes them.

use crate::{acp, invalid};
use anyhow::Result;
use base64::{Engine, engine::general_purpose::STANDARD};
use omp_core::{Content, text};
use omp_sdk::Prompt;
use omp_tools::image;
use url::Url;

/// Blocks while it shrinks large images.
pub fn from_blocks(blocks: Vec<acp::ContentBlock>) -> Result<Prompt> {
    let mut prompt = Prompt::default();
    for block in blocks {
        match block {
            acp::ContentBlock::Text(block) => append(&mut prompt.text, &block.text),
            acp::ContentBlock::ResourceLink(link) => append(&mut prompt.text, &mention(&link)),
            acp::ContentBlock::Image(block) => prompt.attachments.push(picture(decode(&block.data)?)?),
            acp::ContentBlock::Resource(embedded) => {
                let (uri, attachment) = unpack(embedded.resource)?;
                append(&mut prompt.text, &uri);
                prompt.attachments.push(attachment);
            }
            _ => return Err(invalid("A prompt can hold only text, images and resources.")),
        }
    }
    if prompt.text.trim().is_empty() && prompt.attachments.is_empty() {
        return Err(invalid("The prompt is empty."));
    }
    Ok(prompt)
}

/// Editors cut a sentence at each mention, so blocks run on, apart only where they would fuse.
fn append(text: &mut String, more: &str) {
    if text.ends_with(|c: char| !c.is_whitespace()) && more.starts_with(|c: char| !c.is_whitespace()) {
        text.push(' ');
    }
    text.push_str(more);
}

/// A link to a file becomes an `@` mention, which attaches the file.
fn mention(link: &acp::ResourceLink) -> String {
    let url = Url::parse(&link.uri).ok().filter(|url| url.scheme() == "file");
    let file = url.and_then(|url| {
        let part = url.fragment().map(|lines| format!(" ({lines})")).unwrap_or_default();
        Some(format!("@\"{}\"{part}", url.to_file_path().ok()?.display()))
    });
    file.unwrap_or_else(|| format!("[{}]({})", link.name, link.uri))
}

fn decode(data: &str) -> Result<Vec<u8>> {
    STANDARD.decode(data).map_err(|error| invalid(format!("An attachment is not base64: {error}")))
}

fn picture(bytes: Vec<u8>) -> Result<Content> {
    image::to_content(bytes).map_err(|error| invalid(format!("An image cannot be used: {error:#}")))
}

fn unpack(resource: acp::EmbeddedResourceResource) -> Result<(String, Content)> {
    let (uri, body) = match resource {
        acp::EmbeddedResourceResource::TextResourceContents(file) => (file.uri, file.text),
        acp::EmbeddedResourceResource::BlobResourceContents(file) => {
            let bytes = decode(&file.blob)?;
            if image::is_image(&bytes) {
                return Ok((file.uri, picture(bytes)?));
            }
            if text::is_binary(&bytes) {
                return Err(invalid(format!("{} is neither text nor an image.", file.uri)));
            }
            let body = text::decode(&bytes).into_owned();
            (file.uri, body)
        }
        _ => return Err(invalid("This kind of resource is not supported.")),
    };
    let attachment = Content::text(format!("<file path=\"{uri}\">\n{body}\n</file>"));
    Ok((uri, attachment))
}
