//! `omp config`.

use crate::exit::{self, say};
use anyhow::{Context, Result, anyhow};
use clap::Subcommand;
use omp_core::{
    Config, fs,
    json::plain,
    paths::XDG_HOMES,
    settings::{self, Definition},
    yaml,
};
use omp_sdk::Options;
use serde_json::{Map, Value, json};

#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// Print JSON
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Action {
    /// Show every setting with the value in effect
    List,
    /// Show one setting
    Get { key: String },
    /// Change a setting in your config.yml
    Set {
        key: String,
        #[arg(required = true, allow_negative_numbers = true)]
        value: Vec<String>,
    },
    /// Take a setting out of your config.yml
    Reset { key: String },
    /// Print the folder that holds config.yml
    Path,
    /// Create omp's folders under the XDG homes, which it then uses
    InitXdg,
}

fn find(key: &str) -> Result<(&'static Definition, Option<&str>)> {
    Definition::find(key).ok_or_else(|| {
        let likeness = |definition: &&Definition| {
            (strsim::jaro_winkler(&definition.key.to_lowercase(), &key.to_lowercase()) * 1000.0) as u32
        };
        let nearest = settings::definitions().max_by_key(likeness).filter(|nearest| likeness(nearest) > 850);
        let hint = nearest.map_or("`omp config list` shows the settings.".to_owned(), |nearest| {
            format!("Did you mean `{}`?", nearest.key)
        });
        anyhow!("`{key}` is not a setting that this omp supports. {hint}")
    })
}

fn described(config: &Config, key: &str, definition: &Definition) -> Value {
    json!({ "value": config.settings.value(key), "type": definition.kind.name(), "description": definition.description })
}

fn show(config: &Config, key: &str, json: bool) -> Result<()> {
    let value = config.settings.value(key);
    match Definition::find(key) {
        Some((definition, _)) if json => {
            let mut shown = described(config, key, definition);
            shown["key"] = key.into();
            say(format!("{shown:#}"))
        }
        None if value.is_none() => find(key).map(drop),
        _ if json => say(format!("{:#}", json!({ "key": key, "value": value }))),
        _ => say(plain(&value.unwrap_or_default())),
    }
}

fn list(config: &Config, json: bool) -> Result<()> {
    if json {
        let all: Map<_, _> =
            settings::definitions().map(|it| (it.key.to_owned(), described(config, it.key, it))).collect();
        return say(config.secrets.mask(&format!("{:#}", Value::from(all))));
    }
    let mut text = String::new();
    for (area, definitions) in settings::areas() {
        text += &format!("# {area}\n");
        text.extend(
            definitions
                .iter()
                .map(|it| format!("{} = {}\n", it.key, plain(&config.settings.value(it.key).unwrap_or_default()))),
        );
        text += "\n";
    }
    let unknown = config.settings.unknown_keys();
    if !unknown.is_empty() {
        text += &format!("# Kept in your files, but not supported\n{}\n", unknown.join("\n"));
    }
    say(config.secrets.mask(text.trim_end()))
}

fn set(config: &Config, key: &str, text: &str) -> Result<()> {
    let value = match find(key)? {
        (definition, None) => definition.check(definition.parse(text)?)?,
        // A record's field is text, unless only its reading as YAML fits the record.
        (definition, Some(field)) => {
            let fitting =
                |value: Value| Ok::<_, anyhow::Error>(definition.check(json!({ field: value }))?[field].take());
            fitting(text.into()).or_else(|error| yaml::parse(text).and_then(fitting).or(Err(error)))?
        }
    };
    config.settings.save(key, Some(value))
}

pub fn run(args: Args, options: &Options) -> Result<()> {
    let change = |key: &str, change: &dyn Fn(&Config) -> Result<()>| {
        change(&*super::load_config(options)?)?;
        let config = options.load_config()?;
        if config.settings.user_value(key).is_some_and(|own| Some(&own) != config.settings.value(key).as_ref()) {
            exit::complain("Saved, but the project's settings or an overlay set another value here.");
        }
        match args.json {
            true => show(&config, key, true),
            false => say(format!("{key} = {}", plain(&config.settings.value(key).unwrap_or_default()))),
        }
    };
    match args.action.unwrap_or(Action::List) {
        Action::List => list(&*super::load_config(options)?, args.json),
        Action::Get { key } => show(&*super::load_config(options)?, &key, args.json),
        Action::Set { key, value } => change(&key, &|config| set(config, &key, &value.join(" "))),
        Action::Reset { key } => change(&key, &|config| {
            config.settings.user_value(&key).map_or_else(|| find(&key).map(drop), |_| Ok(()))?;
            config.settings.save(&key, None)
        }),
        Action::Path => say(options.locate()?.0.agent.to_string_lossy()),
        Action::InitXdg => {
            let (paths, env, _) = options.locate()?;
            for (variable, default) in XDG_HOMES {
                let dir = paths.resolve(&paths.home, env.get(variable).unwrap_or(default)).join("omp");
                fs::create_private_dir(&dir).with_context(|| format!("{variable} cannot be used"))?;
                say(dir.to_string_lossy())?;
            }
            say("These are used where their XDG variable is set. Existing sessions and credentials are not moved.")
        }
    }
}
