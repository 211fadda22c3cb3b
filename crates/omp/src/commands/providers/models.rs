//! `omp models`.

use crate::exit::{complain, say};
use anyhow::{Result, bail};
use omp_agent::tokens;
use omp_ai::{Model, Models};
use omp_core::text;
use serde_json::{Value, json};
use std::sync::Arc;

#[derive(clap::Args)]
pub struct Args {
    /// `ls`, `find` or `refresh`, then a provider or words to look for
    #[arg(value_name = "ACTION | WORDS")]
    words: Vec<String>,
    /// Include providers that have no credentials
    #[arg(long)]
    all: bool,
    #[arg(long)]
    json: bool,
}

pub async fn run(args: Args, models: &Models) -> Result<()> {
    let words: Vec<_> = args.words.iter().map(|word| word.to_lowercase()).collect();
    let (action, words) = match words.split_first() {
        Some((action, rest)) if ["ls", "list", "find", "refresh"].contains(&action.as_str()) => (action.as_str(), rest),
        _ => ("ls", &words[..]),
    };
    if action == "find" && words.is_empty() {
        bail!("Say what to find: omp models find sonnet");
    }
    let refreshed = if action == "refresh" { models.refresh_catalog().await.map(Some) } else { Ok(None) };
    let mut found = matching(if args.all { models.all().await } else { models.usable().await }, words);
    if found.is_empty() && !words.is_empty() && !args.all && !args.json {
        found = matching(models.all().await, words);
        if found.is_empty() {
            bail!(
                "No model matches `{}`. `omp models refresh` fetches the latest list.{}",
                words.join(" "),
                models.listing_problems()
            );
        }
        complain("These have no credentials yet; `omp login PROVIDER` adds them.");
    }
    models.listing_problems().lines().filter(|line| !line.is_empty()).for_each(complain);
    if args.json {
        say(json!({"models": found.iter().map(|model| as_json(model)).collect::<Value>()}).to_string())?;
    } else if found.is_empty() {
        complain("No provider is set up. `omp login` adds one, and `omp models --all` shows what there is.");
    } else {
        say(table(&found))?;
    }
    refreshed?.inspect(|total| complain(&format!("The catalog now lists {}.", text::count(*total, "model"))));
    Ok(())
}

/// One word that is a provider's name picks that provider.
fn matching(mut models: Vec<Arc<Model>>, words: &[String]) -> Vec<Arc<Model>> {
    let is_from = |model: &Arc<Model>| matches!(words, [word] if model.provider.eq_ignore_ascii_case(word));
    let names_provider = models.iter().any(is_from);
    models.retain(|model| {
        let described = format!("{} {}", model.selector(), model.name).to_lowercase();
        if names_provider { is_from(model) } else { words.iter().all(|word| described.contains(word)) }
    });
    models
}

fn as_json(model: &Model) -> Value {
    json!({
        "provider": model.provider, "id": model.id, "selector": model.selector(), "name": model.name,
        "contextWindow": model.context_window, "maxTokens": model.max_tokens, "reasoning": model.reasoning,
        "thinking": model.reasoning.then(|| model.thinking_levels().split_off(1)), "input": model.input, "cost": model.cost,
    })
}

fn table(models: &[Arc<Model>]) -> String {
    let width = models.iter().map(|model| model.selector().chars().count()).max().unwrap_or_default();
    let row = |[name, window, output, input_price, output_price, images, thinking]: [&str; 7]| {
        format!("{name:width$}  {window:>7} {output:>7} {input_price:>7} {output_price:>7}  {images:6}  {thinking}")
            .trim_end()
            .to_owned()
    };
    let rows = models.iter().map(|model| {
        let [input, output] = [model.cost.input, model.cost.output]
            .map(|price| if price > 0.0 { format!("{price:.2}") } else { "-".to_owned() });
        let thinking = match &model.thinking_levels()[..] {
            [_, lowest, .., highest] => format!("{lowest}-{highest}"),
            [_, only] => only.to_string(),
            _ => String::new(),
        };
        let [window, limit] = [model.context_window, model.max_tokens].map(tokens::short);
        row([
            &model.selector(),
            &window,
            &limit,
            &input,
            &output,
            if model.sees_images() { "yes" } else { "no" },
            &thinking,
        ])
    });
    let head = row(["model", "context", "output", "$/M in", "$/M out", "images", "thinking"]);
    std::iter::once(head).chain(rows).collect::<Vec<_>>().join("\n")
}
