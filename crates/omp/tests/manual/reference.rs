//! Makes the pages of `docs/reference` from the definitions. With `UPDATE_DOCS=1` it writes them; else it compares.

use crate::{emulator, repository};
use omp_core::{
    model::ModelFacts,
    settings::{self, Definition, Kind},
    tool::Exposure,
};
use omp_sdk::{Agent, Options};
use omp_testkit::Project;
use omp_tui::keys::{self, Action};
use serde_json::Value;
use std::collections::BTreeMap;

const HOW_TO_UPDATE: &str = "UPDATE_DOCS=1 cargo test --test manual reference";

#[track_caller]
fn check(name: &str, title: &str, body: &str) {
    let path = repository().join(format!("docs/reference/{name}.md"));
    let page = format!("# {title}\n\n<!-- Made from the definitions by `{HOW_TO_UPDATE}`. -->\n\n{body}");
    if std::env::var_os("UPDATE_DOCS").is_some() {
        omp_core::fs::write_atomic(&path, page.as_bytes()).unwrap();
    }
    let stored = std::fs::read_to_string(&path).unwrap_or_default();
    let change = page.lines().zip(stored.lines()).find(|(new, old)| new != old);
    assert!(page == stored, "docs/reference/{name}.md is stale; run `{HOW_TO_UPDATE}`. {change:#?}");
}

/// Keeps `<name>` and `*` outside of code from being read as markup.
fn escaped(text: &str) -> String {
    let escape = |(at, part): (usize, &str)| match at % 2 {
        0 => part.replace('<', r"\<").replace('*', r"\*"),
        _ => part.to_owned(),
    };
    text.split('`').enumerate().map(escape).collect::<Vec<_>>().join("`")
}

fn table<const N: usize>(header: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    let row = |cells: [String; N]| {
        format!("| {} |\n", cells.map(|cell| escaped(&cell).replace('|', r"\|").replace('\n', " ")).join(" | "))
    };
    format!("| {} |\n|{}\n{}", header.join(" | "), "---|".repeat(N), rows.into_iter().map(row).collect::<String>())
}

fn one_of<'a>(choices: impl IntoIterator<Item = &'a str>) -> String {
    choices.into_iter().map(|choice| format!("`{choice}`")).collect::<Vec<_>>().join(", ")
}

/// The entries of a list in `--help`, by heading. An entry's description may start on the next line.
fn help_sections(help: &str) -> Vec<(&str, Vec<[String; 2]>)> {
    let mut sections: Vec<(_, Vec<[String; 2]>)> = Vec::new();
    for line in help.lines().filter(|line| !line.trim().is_empty()) {
        match (line.len() - line.trim_start().len(), sections.last_mut()) {
            (0, _) => sections.push((line.trim_end_matches(':'), Vec::new())),
            (1..=6, Some((_, entries))) => {
                let (name, about) = line.trim().split_once("  ").unwrap_or((line.trim(), ""));
                entries.push([format!("`{name}`"), about.trim().to_owned()]);
            }
            (_, section) => {
                let last = section.and_then(|(_, entries)| entries.last_mut());
                last.into_iter().for_each(|[_, about]| *about = format!("{about} {}", line.trim()).trim().to_owned());
            }
        }
    }
    sections.retain(|(_, entries)| !entries.is_empty());
    sections
}

/// A command's arguments and flags, without those that it has from the commands above it.
fn own_entries(help: &str, inherited: &[[String; 2]]) -> Vec<[String; 2]> {
    let sections = help_sections(help).into_iter().filter(|(heading, _)| *heading != "Commands");
    sections.flat_map(|(_, entries)| entries).filter(|entry| !inherited.contains(entry)).collect()
}

fn subcommands(project: &Project, path: &[&str], help: &str, inherited: &[[String; 2]]) -> String {
    let inherited = [inherited, &own_entries(help, &[])].concat();
    let listed = help_sections(help).into_iter().filter(|(heading, _)| *heading == "Commands");
    let mut text = String::new();
    for [name, about] in listed.flat_map(|(_, entries)| entries).filter(|[name, _]| name != "`help`") {
        let path = [path, &[name.trim_matches('`')]].concat();
        // `omp acp -h` gives the help of a run, which `--cwd` in front of it avoids.
        let help = project.run(&[&["--cwd=."], &path[..], &["-h"]].concat()).stdout;
        let usage = help.lines().find_map(|line| line.strip_prefix("Usage: ")).unwrap().replace(" [OPTIONS]", "");
        let level = "#".repeat(path.len().min(2) + 1);
        text += &format!("\n{level} omp {}\n\n`{usage}`: {}\n", path.join(" "), escaped(&about));
        let own: Vec<_> = own_entries(&help, &inherited).into_iter().filter(|[_, about]| !about.is_empty()).collect();
        let own: Vec<_> = own.into_iter().filter(|[name, _]| name != "`-h, --help`").collect();
        if !own.is_empty() {
            text += &format!("\n{}", table(["Argument", "Meaning"], own));
        }
        text += &subcommands(project, &path, &help, &inherited);
    }
    text
}

#[test]
fn flags_and_subcommands() {
    let project = emulator::project();
    let help = project.run(&["-h"]).stdout;
    // The help ends with the tools, which have a page of their own.
    let help = help.rsplit_once("\nTools:\n").unwrap().0;
    let mut flags = "[Command line](../command-line.md) explains prompts, output and exit codes.\n".to_owned();
    for (heading, entries) in help_sections(help).into_iter().filter(|(heading, _)| *heading != "Commands") {
        flags += &format!("\n## {heading}\n\n{}", table(["Name", "Meaning"], entries));
    }
    check("flags", "Flags and variables", &flags);
    let lead = "Each also takes the [flags](flags.md) `--cwd`, `--profile`, `--config` and `--trust`.\n";
    check("subcommands", "Subcommands", &(lead.to_owned() + &subcommands(&project, &[], help, &[])));
}

#[test]
fn settings() {
    let row = |setting: &&Definition| {
        let kind = match setting.kind {
            Kind::Choice(choices) => one_of(choices.iter().copied()),
            kind => kind.name().to_owned(),
        };
        let default = Some(setting.default()).filter(|value| !value.is_null()).map(|value| format!("`{value}`"));
        let project = match setting.scope {
            settings::Scope::Anywhere => "any",
            settings::Scope::Trusted => "trusted",
            settings::Scope::Tightening(_) => "stricter",
        };
        [format!("`{}`", setting.key), kind, default.unwrap_or_default(), project.into(), setting.description.into()]
    };
    let mut body = "[Settings](../settings.md) says where these are kept. The column Project says whose `.omp/config.yml` \
        may set one: any\nproject's, a [trusted](../safety.md#project-trust) one's alone, or an untrusted one's too if it \
        makes the setting stricter.\n"
        .to_owned();
    for (area, definitions) in settings::areas() {
        let header = ["Key", "Type", "Default", "Project", "Meaning"];
        body += &format!("\n## {area}\n\n{}", table(header, definitions.iter().map(row)));
    }
    check("settings", "All settings", &body);
}

#[test]
fn key_actions() {
    let row = |action: Action| {
        let keys = action.default_keys().collect::<Vec<_>>().join(", ");
        [format!("`{}`", action.name()), keys, action.description().to_owned()]
    };
    let mut body = "[Key bindings](../keybindings.md) says how to change them.\n".to_owned();
    for (scope, title) in
        [(keys::Scope::App, "General"), (keys::Scope::Editor, "Editing"), (keys::Scope::List, "Lists")]
    {
        let rows = Action::all().filter(|action| action.scope() == scope).map(row);
        body += &format!("\n## {title}\n\n{}", table(["Action", "Default keys", "Effect"], rows));
    }
    check("keys", "Key actions", &body);
}

#[test]
fn slash_commands() {
    let project = emulator::project();
    let listed = project.run(&["-p", "/help"]).stdout;
    let everywhere = listed.lines().filter_map(|line| line.strip_prefix("- `")?.split_once("` "));
    let everywhere: BTreeMap<_, _> = everywhere.collect();

    let terminal = emulator::open(&project, &[]);
    terminal.wait_idle_with("");
    terminal.send("/help");
    let last = everywhere.keys().next_back().unwrap();
    terminal.wait_idle_with(&format!("• {last}"));
    let screen = terminal.everything();
    let list = screen[screen.find("• /").unwrap()..].split("\n\n").next().unwrap();
    let list = list.split_whitespace().collect::<Vec<_>>().join(" ");
    // On the screen, only its capital letter sets a description off.
    let shown = list.split("• ").filter_map(|item| Some(item.split_at(item.find(char::is_uppercase)?)));
    let name = |usage: &str| usage.split(' ').next().unwrap().to_owned();
    let only_there = shown.filter(|(usage, _)| everywhere.keys().all(|known| name(known) != name(usage)));

    let row = |(usage, about): (&str, &str)| [format!("`{}`", usage.trim()), about.trim().to_owned()];
    let body = format!(
        "Your [own commands](../customize.md), and those of extensions and MCP servers, join these. `/help` lists them all.\n\
         \n## In every front end\n\n{}\n## In the terminal\n\n{}",
        table(["Command", "Effect"], everywhere.clone().into_iter().map(row)),
        table(["Command", "Effect"], only_there.map(row)),
    );
    check("slash-commands", "Slash commands", &body);
}

fn type_of(schema: &Value) -> String {
    match (&schema["enum"], &schema["type"]) {
        (Value::Array(choices), _) => one_of(choices.iter().filter_map(Value::as_str)),
        (_, Value::String(name)) if name == "array" => format!("array of {}", type_of(&schema["items"])),
        (_, Value::String(name)) => name.clone(),
        (_, Value::Array(names)) => names.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(" or "),
        _ => "any".to_owned(),
    }
}

/// A row for each parameter, and for each field of those that are objects or lists of them.
fn parameters(schema: &Value, path: &str) -> Vec<[String; 3]> {
    let mut rows = Vec::new();
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        let is_required = schema["required"].as_array().is_some_and(|names| names.contains(&name.as_str().into()));
        let label = format!("`{path}{name}`{}", if is_required { " (required)" } else { "" });
        rows.push([label, type_of(field), field["description"].as_str().unwrap_or_default().to_owned()]);
        rows.extend(parameters(field, &format!("{path}{name}.")));
        rows.extend(parameters(&field["items"], &format!("{path}{name}[].")));
    }
    rows
}

#[tokio::test]
async fn tools() {
    let project = emulator::project();
    let agent = Agent::assemble(&Options {
        cwd: Some(project.dir.clone()),
        environment: Some(project.env.clone()),
        settings: vec![(settings::MEMORY_BACKEND.key().to_owned(), "local".into())],
        ephemeral: true,
        ..Options::default()
    });
    let mut tools = agent.unwrap().session().all_tools();
    tools.push(omp_tools::ask_tool());
    tools.sort_by_key(|tool| tool.name().to_owned());
    let mut body = "The built-in tools as the model is told of them, with [memory](../memory.md) on. Left out \
        are those that appear only in\n[goal mode](../modes.md) or during the work of [subagents](../subagents.md).\n"
        .to_owned();
    for tool in tools {
        let spec = tool.spec(&ModelFacts { context_window: 200_000, sees_images: true, ..ModelFacts::default() });
        let offer =
            if tool.exposure() == Exposure::Indexed { "Reached through `use_tool`" } else { "Offered directly" };
        body += &format!("\n## {}\n\n{offer}.\n\n````text\n{}\n````\n", spec.name, spec.description);
        body += &format!("\n{}", table(["Parameter", "Type", "Meaning"], parameters(&spec.parameters, "")));
    }
    check("tools", "Tool definitions", &body);
}
