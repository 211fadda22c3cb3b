//! Where the browser comes back to after a login.

use anyhow::{Context, Result, bail};
use futures_util::{StreamExt, stream::FuturesUnordered};
use omp_ai::http::{self, reqwest::Url};
use omp_core::{Ui, ui::Input};
use serde_json::Value;
use std::time::Duration;
use tokio::{
    io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader},
    net::{TcpListener, TcpStream},
};

const PATIENCE: Duration = Duration::from_secs(300);
const MAX_REQUEST_BYTES: u64 = 64 << 10;
const MAX_VISITORS: usize = 32;
/// What clients that were registered by hand expect.
const USUAL_PORT: u16 = 3000;

pub struct Callback {
    listener: TcpListener,
    pub redirect_uri: String,
}

fn field(url: &Url, name: &str) -> Option<String> {
    url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}

/// The address that was asked for, if it carries this login's `state`.
async fn visit(mut stream: TcpStream, state: &str) -> Option<Url> {
    let mut lines = BufReader::new((&mut stream).take(MAX_REQUEST_BYTES)).lines();
    let first = lines.next_line().await.ok()??;
    while !lines.next_line().await.ok()??.is_empty() {}
    let url = Url::parse(&format!("http://localhost{}", first.split(' ').nth(1)?)).ok();
    let url = url.filter(|url| field(url, "state").as_deref() == Some(state));
    let (status, body) =
        if url.is_some() { ("200 OK", "You can go back to omp.") } else { ("404 Not Found", "Not found.") };
    let head =
        format!("HTTP/1.1 {status}\r\ncontent-type: text/plain\r\nconnection: close\r\ncontent-length: {}", body.len());
    // The code counts even if the page does not arrive.
    let _ = stream.write_all(format!("{head}\r\n\r\n{body}").as_bytes()).await;
    url
}

impl Callback {
    /// `settings` is the entry's `oauth`.
    pub async fn listen(settings: &Value) -> Result<Self> {
        let written = settings["redirectUri"].as_str();
        let given = written.map(Url::parse).transpose().context("`redirectUri` is not a URL")?;
        let port = settings["callbackPort"].as_u64().and_then(|port| u16::try_from(port).ok());
        let port =
            port.or(given.filter(|url| http::is_loopback(url.as_str())).and_then(|url| url.port_or_known_default()));
        let port = port.unwrap_or(if settings["clientId"].is_string() { USUAL_PORT } else { 0 });
        let listener = TcpListener::bind(("127.0.0.1", port)).await;
        let listener =
            listener.with_context(|| format!("Cannot listen on port {port}; `oauth.callbackPort` sets another"))?;
        let (port, path) = (listener.local_addr()?.port(), settings["callbackPath"].as_str().unwrap_or("callback"));
        let usual = format!("http://localhost:{port}/{}", path.trim_start_matches('/'));
        Ok(Self { listener, redirect_uri: written.map_or(usual, str::to_owned) })
    }

    /// Browsers open connections that they never use, so none may hold up the next.
    async fn returned(&self, state: &str) -> Result<Url> {
        let mut visits = FuturesUnordered::new();
        loop {
            tokio::select! {
                accepted = self.listener.accept(), if visits.len() < MAX_VISITORS => visits.push(visit(accepted?.0, state)),
                Some(visited) = visits.next() => {
                    if let Some(url) = visited {
                        return Ok(url);
                    }
                }
            }
        }
    }

    /// The authorization code: from the browser, or from an address pasted where the browser is on another machine.
    pub async fn code(&self, state: &str, ui: &dyn Ui) -> Result<String> {
        let paste = Input::new("Log in with the browser. If it runs elsewhere, paste the address that it ends at");
        let url = tokio::select! {
            url = self.returned(state) => url?,
            pasted = ui.input(paste), if ui.is_interactive() => {
                let url = Url::parse(pasted.context("The login was cancelled")?.trim()).ok();
                url.filter(|url| field(url, "state").as_deref() == Some(state)).context("That is not this login's address")?
            }
            () = tokio::time::sleep(PATIENCE) => bail!("The login was not finished in 5 minutes"),
        };
        field(&url, "code").with_context(|| {
            let why = field(&url, "error_description").or(field(&url, "error"));
            format!("The login was refused: {}", why.unwrap_or_default())
        })
    }
}
