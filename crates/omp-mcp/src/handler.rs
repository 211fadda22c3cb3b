//! What a server asks of the client, and tells it.

use crate::{Host, elicitation};
use omp_ai::http::reqwest::Url;
use omp_core::json::string;
use rmcp::{
    ErrorData, RoleClient, Service,
    model::{ClientConfig, ClientResult, CustomResult, ErrorCode, ServerNotification, ServerRequest},
    service::{NotificationContext, RequestContext},
};
use serde_json::{Value, json};
use std::sync::Arc;
use tokio::sync::{Mutex, Notify, broadcast};

#[derive(Clone)]
pub struct Handler {
    pub name: String,
    pub host: Arc<Host>,
    /// The server's lists are to be read again.
    pub changed: Arc<Notify>,
    pub progress: broadcast::Sender<Value>,
    /// Held while the user is asked something, which takes as long as it takes.
    pub asking: Arc<Mutex<()>>,
}

impl Service<RoleClient> for Handler {
    async fn handle_request(
        &self,
        request: ServerRequest,
        context: RequestContext<RoleClient>,
    ) -> Result<ClientResult, ErrorData> {
        let request = json!(request);
        let result = match string(&request["method"]) {
            "ping" => json!({}),
            "roots/list" => {
                let urls = self.host.roots().into_iter().filter_map(|root| Url::from_file_path(root).ok());
                json!({ "roots": urls.map(|url| json!({ "uri": url.as_str() })).collect::<Vec<_>>() })
            }
            "elicitation/create" => {
                let _one_at_a_time = self.asking.lock().await;
                let ui = self.host.ui();
                let answer =
                    context.ct.run_until_cancelled(elicitation::ask(&*ui, &self.name, &request["params"])).await;
                answer.flatten().unwrap_or_else(|| json!({ "action": "cancel" }))
            }
            method => return Err(ErrorData::new(ErrorCode::METHOD_NOT_FOUND, method.to_owned(), None)),
        };
        Ok(ClientResult::CustomResult(CustomResult::new(result)))
    }

    async fn handle_notification(
        &self,
        notification: ServerNotification,
        _: NotificationContext<RoleClient>,
    ) -> Result<(), ErrorData> {
        let notification = json!(notification);
        match string(&notification["method"]) {
            // Nobody listens once the call is over.
            "notifications/progress" => drop(self.progress.send(notification["params"].clone())),
            method if method.ends_with("/list_changed") => self.changed.notify_one(),
            _ => {}
        }
        Ok(())
    }

    fn get_info(&self) -> ClientConfig {
        let info = json!({
            "protocolVersion": "2025-11-25",
            "capabilities": { "roots": {}, "elicitation": { "form": {} } },
            "clientInfo": { "name": "omp", "version": env!("CARGO_PKG_VERSION") },
        });
        serde_json::from_value(info).expect("it has the protocol's shape")
    }
}
