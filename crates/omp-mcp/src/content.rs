//! The protocol's content blocks, as a model gets them.

use omp_core::{Content, json::string};
use serde_json::Value;

fn binary(data: &str, mime_type: &str) -> Content {
    if ["image/png", "image/jpeg", "image/gif", "image/webp"].contains(&mime_type) {
        return Content::Image { data: data.to_owned(), mime_type: mime_type.to_owned() };
    }
    Content::text(format!("[About {} bytes of binary data ({mime_type}), not shown]", data.len() / 4 * 3))
}

pub fn of_resource(resource: &Value) -> Content {
    resource["text"]
        .as_str()
        .map_or_else(|| binary(string(&resource["blob"]), string(&resource["mimeType"])), Content::text)
}

pub fn of_block(block: &Value) -> Content {
    match string(&block["type"]) {
        "text" => Content::text(string(&block["text"])),
        "image" | "audio" => binary(string(&block["data"]), string(&block["mimeType"])),
        "resource" => of_resource(&block["resource"]),
        "resource_link" => Content::text(format!("[{}: read mcp://{}]", string(&block["name"]), string(&block["uri"]))),
        _ => Content::text(block.to_string()),
    }
}
