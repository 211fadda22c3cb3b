//! Where the browser comes back to after a login.

use anyhow::{Context, Result, bail};
use omp_ai::{
    callback,
    http::{self, reqwest::Url},
};
use omp_core::{Ui, ui::Input};
use serde_json::Value;
use std::time::Duration;
use tokio::net::TcpListener;

const PATIENCE: Duration = Duration::from_secs(300);
/// What clients that were registered by hand expect.
const USUAL_PORT: u16 = 3000;

pub struct Callback {
    listener: TcpListener,
    pub redirect_uri: String,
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

    /// The authorization code: from the browser, or from an address pasted where the browser is on another machine.
    pub async fn code(self, state: &str, ui: &dyn Ui) -> Result<String> {
        let paste = Input::new("Log in with the browser. If it runs elsewhere, paste the address that it ends at");
        tokio::select! {
            code = callback::receive(self.listener, state) => code,
            pasted = ui.input(paste), if ui.is_interactive() => {
                let address = pasted.context("The login was cancelled")?;
                callback::code_in(address.trim(), state).context("That is not this login's address")?
            }
            () = tokio::time::sleep(PATIENCE) => bail!("The login was not finished in 5 minutes"),
        }
    }
}
