//! `omp doctor`: each problem in the set-up, with its fix.

use crate::exit::say;
use anyhow::{Result, ensure};
use omp_core::{Event, Level, process, text::count};
use omp_discovery::Status;
use omp_sdk::{Agent, Options};

pub async fn run(options: Options) -> Result<()> {
    let options = Options { ephemeral: true, ..options };
    let agent = Agent::assemble(&options)?;
    let (config, mut events) = (agent.session().config().clone(), agent.subscribe());
    let mut problems: Vec<_> = [agent.choose_model(&options).await, agent.ready().await]
        .into_iter()
        .filter_map(Result::err)
        .map(|error| format!("{error:#}"))
        .collect();
    while let Some(event) = events.try_next() {
        if let Event::Notice { level: Level::Warning | Level::Error, message } = event {
            problems.push(message);
        }
    }
    let found = agent.customization().discovered();
    problems.extend(found.pattern_problems().iter().map(ToString::to_string));
    for (program, need) in
        [("bash", "commands cannot run"), ("git", "isolated subagents and plugins from git do not work")]
    {
        if process::which(program, config.env.real("PATH")).is_none() {
            problems.push(format!("`{program}` is not on PATH, so {need}. Install it."));
        }
    }

    let mut notes = Vec::new();
    notes.extend(agent.session().model().map(|model| format!("Model: {}", model.selector())));
    let (active, idle): (Vec<_>, Vec<_>) = found.inventory.iter().partition(|item| item.status == Status::Active);
    let cost: u64 = active.iter().map(|item| item.tokens).sum();
    notes.push(format!("Loaded: {}, which add about {cost} tokens to each request", count(active.len(), "item")));
    notes.extend(
        idle.iter()
            .map(|item| format!("Not loaded: {} ({}): {}", item.id, config.paths.shorten(&item.path), item.status)),
    );
    let unknown = config.settings.unknown_keys();
    notes.extend(
        (!unknown.is_empty()).then(|| format!("Settings that this omp does not act on: {}", unknown.join(", "))),
    );
    agent.close().await?;
    say(notes
        .into_iter()
        .chain(problems.iter().map(|problem| format!("Problem: {problem}")))
        .collect::<Vec<_>>()
        .join("\n"))?;
    ensure!(problems.is_empty(), "{} found.", count(problems.len(), "problem"));
    say("No problems found.")
}
