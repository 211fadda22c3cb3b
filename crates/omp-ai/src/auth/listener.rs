//! The small HTTP server behind the broker and a login's callback.

use futures_util::{Stream, StreamExt, stream::FuturesUnordered};
use http_body_util::{BodyExt, Full, StreamBody, combinators::UnsyncBoxBody};
use hyper::{
    body::{Bytes, Frame, Incoming},
    server::conn::http1,
    service::service_fn,
};
use hyper_util::rt::{TokioIo, TokioTimer};
use std::{convert::Infallible, time::Duration};
use tokio::net::TcpListener;

const MAX_CONNECTIONS: usize = 512;

pub type Request = hyper::Request<Incoming>;
pub type Response = hyper::Response<UnsyncBoxBody<Bytes, Infallible>>;

/// Serves until it is dropped, which ends its connections too.
pub async fn serve<F: Future<Output = Response>>(listener: TcpListener, answer: impl Fn(Request) -> F) -> Infallible {
    let mut connections = FuturesUnordered::new();
    loop {
        tokio::select! {
            accepted = listener.accept(), if connections.len() < MAX_CONNECTIONS => match accepted {
                Ok((connection, _)) => {
                    let service = service_fn(|request| futures_util::FutureExt::map(answer(request), Ok::<_, Infallible>));
                    // The timer lets hyper drop a client that never finishes its headers.
                    connections.push(http1::Builder::new().timer(TokioTimer::new()).serve_connection(TokioIo::new(connection), service));
                }
                // Out of file descriptors, most likely.
                Err(_) => tokio::time::sleep(Duration::from_millis(100)).await,
            },
            Some(_) = connections.next() => {}
        }
    }
}

fn response(status: u16, content_type: &str, body: UnsyncBoxBody<Bytes, Infallible>) -> Response {
    let head = hyper::Response::builder()
        .status(status)
        .header("content-type", content_type)
        .header("cache-control", "no-store");
    head.body(body).expect("the status and headers are valid")
}

pub fn whole(status: u16, content_type: &str, body: String) -> Response {
    response(status, content_type, Full::from(body).boxed_unsync())
}

pub fn event_stream(events: impl Stream<Item = String> + Send + 'static) -> Response {
    response(
        200,
        "text/event-stream",
        StreamBody::new(events.map(|event| Ok(Frame::data(event.into())))).boxed_unsync(),
    )
}

/// A parameter in the query of a URL or of a request's target.
pub fn parameter(target: &str, name: &str) -> Option<String> {
    let url = reqwest::Url::parse(&format!("http://localhost/?{}", target.split_once('?')?.1)).ok()?;
    url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned())
}
