//! The dialogs behind `/theme` and `/settings`.

use super::dialog::Choose;
use super::look;
use super::remote::{Remote, padded};
use anyhow::{Context, Result};
use omp_core::settings::{self, Definition, Kind};
use omp_core::ui::{Choice, Input, Select};
use omp_core::{Config, Level, Ui, json};
use omp_tui::diff::Diff;
use omp_tui::markdown::Markdown;
use omp_tui::{Layout, Line, Token};
use serde_json::Value;

const RESET: char = 'r';

/// Sets the theme under `key` to `name`, or without a name lets the user try them on.
pub async fn theme(remote: &Remote, config: &Config, key: &str, name: &str) -> Result<()> {
    let names = remote.read(|app| look::theme_names(&look::theme_folders(&app.agent))).await?;
    let position = |name: &str| names.iter().position(|known| known.eq_ignore_ascii_case(name));
    let chosen = if name.is_empty() {
        let initial = config.settings.value(key).and_then(|current| position(current.as_str()?)).unwrap_or(0);
        let select = Select { initial, ..Select::new(format!("Choose {key}"), names.iter().map(Choice::new)) };
        let mut choose = Choose::new(select, padded(sample));
        let (previewer, previewed) = (remote.clone(), names.clone());
        choose.on_move = Some(Box::new(move |index| {
            let name = previewed[index].clone();
            previewer.run(move |app| app.restyle(Some(&name)));
        }));
        remote.choose(choose).await.map(|selection| selection.picked[0])
    } else {
        Some(position(name).with_context(|| format!("There is no theme {name}. These exist: {}", names.join(", ")))?)
    };
    let saved = chosen.map_or(Ok(()), |index| save(remote, config, key, Some(names[index].as_str().into())));
    remote.run(|app| app.restyle(None));
    saved
}

fn sample(layout: Layout) -> Vec<Line> {
    let text = "## Heading\nText with `code` and a [link](link).\n```rust\nlet answer = ask(\"why\", 42); // why\n```";
    let mut rows = [vec![Line::default()], Markdown::render(text, Token::Text, layout)].concat();
    rows.extend(Diff::parse("-1|retries = 3\n+1|retries = 5").render(2, layout).0);
    rows
}

fn save(remote: &Remote, config: &Config, key: &str, value: Option<Value>) -> Result<()> {
    config.settings.save(key, value)?;
    let message = format!("{key} is now {}", shown(config, key));
    let is_theme = key.starts_with("theme.");
    remote.run(move |app| {
        app.given_theme.take_if(|_| is_theme);
        app.restyle(None);
        app.transcript.notice(Level::Info, &message);
    });
    Ok(())
}

fn shown(config: &Config, key: &str) -> String {
    json::plain(&config.settings.value(key).unwrap_or_default())
}

/// Lists every setting of the schema, and changes them until the user leaves.
pub async fn settings(remote: &Remote, config: &Config) -> Result<()> {
    let areas = settings::areas();
    let definitions: Vec<_> = settings::definitions().collect();
    let views: Vec<_> = ["All"].into_iter().chain(areas.iter().map(|(name, _)| *name)).map(str::to_owned).collect();
    let mut initial = 0;
    loop {
        let choices = areas.iter().enumerate().flat_map(|(area, (_, definitions))| {
            definitions.iter().map(move |definition| Choice {
                preview: definition.description.to_owned(),
                hidden_in: !(1 | 2 << area),
                ..Choice::described(definition.key, config.secrets.mask(&shown(config, definition.key)))
            })
        });
        let actions = vec![(RESET, "to reset".to_owned())];
        let select = Select { initial, views: views.clone(), actions, ..Select::new("Settings", choices) };
        let Some(selection) = remote.select(select).await else { return Ok(()) };
        initial = selection.picked[0];
        let changed = match selection.action {
            Some(_) => save(remote, config, definitions[initial].key, None),
            None => change(remote, config, definitions[initial]).await,
        };
        if let Err(error) = changed {
            remote.run(move |app| app.report(&error));
        }
    }
}

async fn change(remote: &Remote, config: &Config, definition: &Definition) -> Result<()> {
    let (key, current) = (definition.key, shown(config, definition.key));
    let title = format!("{key}\n{}", definition.description);
    let typed = match definition.kind {
        _ if key.starts_with("theme.") => return theme(remote, config, key, "").await,
        Kind::Boolean => Some((current != "true").to_string()),
        Kind::Choice(choices) => {
            let initial = choices.iter().position(|choice| *choice == current).unwrap_or(0);
            let select = Select { initial, ..Select::new(title, choices.iter().copied().map(Choice::new)) };
            remote.pick(select).await.map(|index| choices[index].to_owned())
        }
        _ => remote.input(Input { initial: current, ..Input::new(title) }).await,
    };
    let Some(typed) = typed else { return Ok(()) };
    save(remote, config, key, Some(definition.check(definition.parse(&typed)?)?))
}
