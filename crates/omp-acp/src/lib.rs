//! The front end for editors: the Agent Client Protocol on standard input and output.

mod calls;
mod conversation;
mod dialogs;
mod editor;
mod feed;
mod history;
mod mcp;
mod prompt;
mod selectors;
mod server;
mod stdio;
mod terminal;

use agent_client_protocol::{Channel, Error, ErrorCode, v1::schema as acp};
use anyhow::Result;
use omp_sdk::{Agent, Options};
use server::Server;
use tokio_util::sync::CancellationToken;

/// Serves until standard input closes. Each session is opened from `options` and handed to `prepare`.
/// If `stop` ends first, the sessions are closed and its error is returned.
pub async fn serve(
    options: Options,
    prepare: impl Fn(&Agent) + Send + Sync + 'static,
    stop: impl Future<Output = anyhow::Error>,
) -> Result<()> {
    let (backlog, finished) = (stdio::Backlog::default(), CancellationToken::new());
    let server = Server::new(options, Box::new(prepare), backlog.clone());
    let (pipes, transport) = Channel::duplex();
    let (outgoing, incoming) = pipes.into_parts();
    let reading = stdio::read_frames(move |frame| incoming.unbounded_send(frame).is_ok());
    let writing = stdio::write_frames(outgoing, &backlog, &finished);
    let answering = async {
        let answered = server.run(transport).await;
        finished.cancel();
        answered
    };
    let served = tokio::select! {
        served = async { tokio::try_join!(reading, writing, answering) } => served.map(drop),
        stopped = stop => Err(stopped),
    };
    let closed = server.close().await;
    served.and(closed)
}

/// A failure that reaches the editor under `code`. Any other is an internal error.
fn refusal(code: ErrorCode, message: impl Into<String>) -> anyhow::Error {
    anyhow::Error::new(Error::new(code, message))
}

fn invalid(message: impl Into<String>) -> anyhow::Error {
    refusal(ErrorCode::INVALID_PARAMS, message)
}
