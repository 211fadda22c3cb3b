//! Makes the images that servers, extensions and hosts return fit for every provider.

use async_trait::async_trait;
use omp_agent::{Call, Hook, Session};
use omp_core::{Content, ToolOutput, tool::Access};
use std::sync::Arc;

pub(crate) struct FitImages;

#[async_trait]
impl Hook for FitImages {
    fn for_child(self: Arc<Self>, _: &Session) -> anyhow::Result<Option<Arc<dyn Hook>>> {
        Ok(Some(self))
    }

    async fn after_tool(&self, _: &Session, call: &Call, _: &Access, output: &mut ToolOutput) {
        // `read` has done this to its own.
        let images = output
            .content
            .iter_mut()
            .filter(|block| matches!(block, Content::Image { .. }) && call.tool.name() != "read");
        for block in images {
            let image = std::mem::replace(block, Content::text(""));
            let fitted = tokio::task::spawn_blocking(move || omp_tools::image::fit(image))
                .await
                .unwrap_or_else(|crash| Err(crash.into()));
            *block = fitted.unwrap_or_else(|error| Content::text(format!("[An image was left out: {error:#}]")));
        }
    }
}
