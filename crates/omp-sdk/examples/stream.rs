//! Streams the answer to a prompt: `cargo run --example stream -- "Summarize this repository"`.

use omp_sdk::{Agent, Event, Options, StreamEvent};

#[tokio::main(flavor = "current_thread")]
async fn main() -> anyhow::Result<()> {
    let agent = Agent::open(Options { ephemeral: true, ..Options::default() }).await?;
    let mut events = agent.subscribe();
    let printer = tokio::spawn(async move {
        while let Some(event) = events.next().await {
            if let Event::MessageUpdate { assistant_message_event: StreamEvent::TextDelta { delta, .. } } = event {
                print!("{delta}");
            }
        }
        println!();
    });
    agent.prompt(std::env::args().skip(1).collect::<Vec<_>>().join(" ")).await?;
    agent.close().await?;
    Ok(printer.await?)
}
