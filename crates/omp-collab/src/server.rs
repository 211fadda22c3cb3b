//! The three endpoints: the page, the stream of frames, and actions.

use crate::{
    protocol::{Access, Action, Frame, KEEPALIVE, MAX_ACTION_BYTES},
    room::{Room, Seat},
};
use futures_util::{StreamExt, stream};
use http_body_util::{BodyExt, Limited};
use omp_agent::Delivery;
use omp_ai::{
    http::reqwest::{Url, header::HeaderValue},
    listener::{self, Request, Response},
};
use omp_core::secrets::Secrets;
use serde_json::json;
use std::{net::IpAddr, sync::Arc, time::Duration};
use tokio::{net::TcpListener, time::timeout};

const BODY_TIME: Duration = Duration::from_secs(30);
const PAGE: &str = include_str!("../../../web/collab/page.html");
const STYLE: &str =
    concat!(include_str!("../../../web/transcript/style.css"), include_str!("../../../web/collab/style.css"));
const SCRIPT: &str = concat!(
    include_str!("../../../web/transcript/highlight.js"),
    include_str!("../../../web/transcript/markdown.js"),
    include_str!("../../../web/transcript/entries.js"),
    include_str!("../../../web/collab/connection.js"),
    include_str!("../../../web/collab/conversation.js"),
    include_str!("../../../web/collab/dialogs.js"),
    include_str!("../../../web/collab/main.js"),
);

/// A status and what to tell the guest.
struct Refusal(u16, String);

struct Server {
    room: Arc<Room>,
    /// Where links point.
    url: Url,
}

/// Serves until it is dropped.
pub async fn serve(socket: TcpListener, room: Arc<Room>, url: Url) {
    let server = Arc::new(Server { room, url });
    listener::serve(socket, move |request| server.clone().respond(request)).await;
}

fn header<'a>(request: &'a Request, name: &str) -> Option<&'a str> {
    request.headers().get(name).map(|value| value.to_str().unwrap_or_default())
}

fn page() -> Response {
    let html = PAGE.replacen("/*STYLE*/", STYLE, 1).replacen("/*SCRIPT*/", SCRIPT, 1);
    let mut response = listener::whole(200, "text/html; charset=utf-8", html);
    response.headers_mut().insert("x-frame-options", HeaderValue::from_static("DENY"));
    response
}

/// Every frame leaves through here, and is masked.
fn encode(frame: &Frame, secrets: &Secrets) -> String {
    let mut value = json!(frame);
    omp_session::export::redact(&mut value, secrets);
    format!("data: {value}\n\n")
}

/// The next frames, or no frames after a silence. It ends when the guest has been dropped.
async fn next_events(mut seat: Seat) -> Option<(Option<Vec<Frame>>, Seat)> {
    let waited = timeout(KEEPALIVE, seat.updates.recv()).await;
    match waited {
        Ok(None) => None,
        Ok(frames) => Some((frames, seat)),
        Err(_) => Some((None, seat)),
    }
}

impl Server {
    async fn respond(self: Arc<Self>, request: Request) -> Response {
        match self.route(request).await {
            Ok(response) => response,
            Err(Refusal(status, error)) => {
                let body = json!({ "error": self.room.session.config().secrets.mask(&error) });
                listener::whole(status, "application/json", body.to_string())
            }
        }
    }

    async fn route(&self, request: Request) -> Result<Response, Refusal> {
        self.check_site(&request)?;
        let endpoint = format!("{} {}", request.method(), request.uri().path());
        let key = header(&request, "authorization").and_then(|value| value.strip_prefix("Bearer "));
        let key = key.unwrap_or_default().to_owned();
        match endpoint.as_str() {
            "GET /" => Ok(page()),
            "GET /events" => self.events(self.access(&key)?),
            "POST /action" => self.act(&key, request).await,
            _ => Err(Refusal(404, "There is no such endpoint.".to_owned())),
        }
    }

    /// Keeps out other sites' pages, also those whose name has been pointed at this machine.
    fn check_site(&self, request: &Request) -> Result<(), Refusal> {
        let is_ours = |site: &Url| {
            let name = site.host_str().unwrap_or_default();
            let is_address = name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok();
            is_address || name == "localhost" || site.host_str() == self.url.host_str()
        };
        let site = header(request, "host").and_then(|host| Url::parse(&format!("http://{host}")).ok());
        let Some(site) = site.filter(is_ours) else {
            return Err(Refusal(403, "The session is not shared under this name. See collab.publicUrl.".to_owned()));
        };
        let is_own_origin = |origin: &str| {
            origin == site.origin().ascii_serialization() || origin == self.url.origin().ascii_serialization()
        };
        if header(request, "origin").is_none_or(is_own_origin) {
            Ok(())
        } else {
            Err(Refusal(403, "Requests from other sites are refused.".to_owned()))
        }
    }

    fn access(&self, key: &str) -> Result<Access, Refusal> {
        let access = self.room.access_of(key);
        access.ok_or_else(|| Refusal(401, "This link is not valid. Ask the host for a new one.".to_owned()))
    }

    fn require_control(&self, key: &str) -> Result<(), Refusal> {
        match self.access(key)? {
            Access::Full => Ok(()),
            Access::View => Err(Refusal(403, "This link can only watch.".to_owned())),
        }
    }

    /// Frames are encoded as the guest takes them, so a long conversation is never in memory twice.
    fn events(&self, access: Access) -> Result<Response, Refusal> {
        let seat = self.room.admit(access).map_err(|error| Refusal(503, error.to_string()))?;
        let config = self.room.session.config().clone();
        let events = stream::unfold(seat, next_events).flat_map(move |frames| {
            let config = config.clone();
            let keepalive = frames.is_none().then(|| ": keepalive\n\n".to_owned());
            let encoded = frames.unwrap_or_default().into_iter().map(move |frame| encode(&frame, &config.secrets));
            stream::iter(encoded.chain(keepalive))
        });
        Ok(listener::event_stream(events))
    }

    async fn act(&self, key: &str, request: Request) -> Result<Response, Refusal> {
        self.require_control(key)?;
        let body = timeout(BODY_TIME, Limited::new(request.into_body(), MAX_ACTION_BYTES).collect()).await;
        let Ok(Ok(body)) = body else {
            return Err(Refusal(413, "A request must be at most 1 MB, and arrive in 30 seconds.".to_owned()));
        };
        // The link may have been revoked while the body arrived.
        self.require_control(key)?;
        let action: Action = serde_json::from_slice(&body.to_bytes())
            .map_err(|error| Refusal(400, format!("The request is not valid: {error}")))?;
        let done = match action {
            // Not `submit`, which would run slash commands.
            Action::Prompt { text } => self.room.session.send(text, Delivery::Steer).map(drop),
            Action::Interrupt => {
                self.room.session.abort();
                Ok(())
            }
            Action::Answer { id, answer } => self.room.answer(id, answer),
        };
        done.map_err(|error| Refusal(409, format!("{error:#}")))?;
        Ok(listener::whole(200, "application/json", "{}".to_owned()))
    }
}
