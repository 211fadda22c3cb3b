//! Where the browser comes back to in a login with an authorisation code.

use super::listener;
use anyhow::{Context, Result};
use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use omp_core::text;
use tokio::{net::TcpListener, sync::mpsc};

/// The S256 challenge of PKCE.
pub fn challenge_of(verifier: &str) -> String {
    URL_SAFE_NO_PAD.encode(ring::digest::digest(&ring::digest::SHA256, verifier.as_bytes()))
}

/// The code in an address that the provider sent the browser to; `None` if it is not this login's.
pub fn code_in(address: &str, state: &str) -> Option<Result<String>> {
    let get = |name| listener::parameter(address, name);
    let why = || text::one_line(&get("error_description").or(get("error")).unwrap_or("no code came".to_owned()), 300);
    (get("state")? == state).then(|| get("code").with_context(|| format!("the login was refused: {}", why())))
}

/// Serves until the browser brings the answer to the login that has `state`.
pub async fn receive(listener: TcpListener, state: &str) -> Result<String> {
    let (sender, mut codes) = mpsc::channel(1);
    let answer = |request: listener::Request| {
        let code = code_in(&request.uri().to_string(), state);
        let (status, text) = if code.is_some() {
            (200, "You can close this page and go back to omp.")
        } else {
            (400, "This is not the login that omp waits for.")
        };
        let _ = code.map(|code| sender.try_send(code));
        std::future::ready(listener::whole(status, "text/plain; charset=utf-8", text.to_owned()))
    };
    // The server is polled first, so its page is written before the code ends it.
    tokio::select! {
        biased;
        never = listener::serve(listener, answer) => match never {},
        code = codes.recv() => code.expect("the sender lives"),
    }
}
