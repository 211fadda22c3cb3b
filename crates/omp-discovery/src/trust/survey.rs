//! Finds what in a project can run or redirect.

use super::{
    Demand, digest,
    display::{names_secret, printable, shown},
};
use crate::{
    Scope, Transport,
    files::{self, Folders, strings},
    hooks, mcp, modules,
    plugins::{
        self,
        registry::{Overrides, PROJECT_DIR, Registry},
    },
    sources::{Layout, Place, SOURCES},
};
use omp_core::{env::read_dotenv, fs, paths::Paths, settings, yaml};
use serde_json::Value;
use std::{
    collections::{BTreeMap, VecDeque},
    io::Read,
    os::unix::fs::MetadataExt,
    path::Path,
};

/// How many files of one folder of code are watched for changes, the topmost first.
const MAX_WATCHED_FILES: usize = 2000;
/// A larger file is known by its size and the time of its last change.
const MAX_HASHED_BYTES: u64 = 256 << 10;

/// Where the configuration of language servers and debuggers may lie.
const TOOL_CONFIG_DIRS: [&str; 5] = ["", ".omp", ".claude", ".codex", ".gemini"];
const TOOL_CONFIGS: [(&str, &str); 4] =
    [("lsp", "language servers"), (".lsp", "language servers"), ("dap", "debuggers"), (".dap", "debuggers")];

const VARIABLE_PREFIXES: &str = "OMP_ PI_ ANTHROPIC_ CLAUDE_ OPENAI_ GEMINI_ OLLAMA_ LLAMA_ LM_STUDIO_ AWS_ AZURE_ \
    GOOGLE_ GCLOUD_ GCP_ CLOUDSDK_ VERTEX_ HINDSIGHT_ SSL_CERT_";
const VARIABLE_SUFFIXES: &str = "_API_KEY _BASE_URL _TOKEN _PROXY _CA_CERTS _CA_BUNDLE";

/// Whether omp reads a variable of that name.
fn is_read(name: &str) -> bool {
    let name = name.to_uppercase();
    VARIABLE_PREFIXES.split_whitespace().any(|prefix| name.starts_with(prefix))
        || VARIABLE_SUFFIXES.split_whitespace().any(|suffix| name.ends_with(suffix))
}

/// What stands for the content of a file, or of a folder's files.
fn state_of(path: &Path) -> String {
    let (mut states, mut pending) = (Vec::new(), VecDeque::from([path.to_owned()]));
    while let Some(next) = pending.pop_front() {
        let mut bytes = Vec::new();
        let state = match fs::open_regular(&next) {
            Ok((file, size)) if size > MAX_HASHED_BYTES => {
                format!("{size} {:?}", file.metadata().ok().map(|data| (data.ctime(), data.ctime_nsec())))
            }
            Ok((mut file, _)) => file.read_to_end(&mut bytes).map(|_| digest(&bytes)).unwrap_or_default(),
            Err(_) => {
                let room = MAX_WATCHED_FILES.saturating_sub(states.len() + pending.len());
                let entries = files::entries(&next).into_iter().filter(|entry| entry.name != "__pycache__");
                pending.extend(entries.take(room).map(|entry| entry.path));
                String::new()
            }
        };
        states.push(format!("{} {state}", next.strip_prefix(path).unwrap_or(&next).display()));
    }
    states.join("\n")
}

/// The command lines anywhere in a configuration.
fn commands_in(value: &Value, commands: &mut Vec<String>) {
    if value["command"].is_string() {
        commands.push([strings(&value["command"]), strings(&value["args"])].concat().join(" "));
    }
    for (_, inner) in value.as_object().into_iter().flatten() {
        commands_in(inner, commands);
    }
}

fn describe(transport: &Transport) -> String {
    let (mut line, values) = match transport {
        Transport::Stdio { command, args, env, .. } => (format!("runs {command} {}", args.join(" ")), env),
        Transport::Http { url, headers } | Transport::Sse { url, headers } => (format!("connects to {url}"), headers),
    };
    for (name, value) in values {
        line.push_str(&match value.strip_prefix('!') {
            Some(command) => format!(" (sets {name} by running {command} )"),
            None => format!(" (sets {name})"),
        });
    }
    line
}

impl Demand {
    fn relative(&self, path: &Path) -> String {
        path.strip_prefix(&self.root).unwrap_or(path).display().to_string()
    }

    /// Makes an answer depend on `state`.
    fn watch(&mut self, path: &Path, thing: &str, state: &str) {
        let key = format!("{} {}", self.relative(path), &digest(thing.as_bytes())[..16]);
        // Two things of one name must both count.
        let held = self.digests.entry(key).or_default();
        *held = digest(format!("{held}{state}").as_bytes());
    }

    fn add(&mut self, path: &Path, what: &str, state: &str) {
        self.items.push(format!("{}: {}", printable(&self.relative(path)), shown(what)));
        self.watch(path, what, state);
    }

    pub(super) fn survey(&mut self, paths: &Paths, cwd: &Path, dirs: &[&Path]) {
        let mut folders = Folders::default();
        for source in SOURCES {
            for place in source.in_project(&mut folders, dirs) {
                self.survey_place(&place, cwd);
            }
        }
        for dir in dirs {
            self.survey_plugins(&mut folders, dir, cwd);
            self.survey_tool_configs(&mut folders, dir);
        }
        for file in settings::project_files(paths, cwd) {
            // A file that cannot be read sets nothing, and loading the settings says why.
            for (key, value) in settings::needing_trust(&file).unwrap_or_default() {
                let hidden = names_secret(key) || (value.is_object() && names_secret(&value.to_string()));
                let what = if hidden { format!("sets {key}") } else { format!("sets {key} to {value}") };
                self.add(&file, &what, &value.to_string());
                if key == settings::EXTENSIONS.key() {
                    for path in strings(&value) {
                        self.watch(&file, &path, &state_of(&paths.resolve(cwd, &path)));
                    }
                }
            }
        }
        if let Some(file) = folders.find(cwd, ".env") {
            let variables: BTreeMap<_, _> = read_dotenv(&file).0.into_iter().collect();
            for (name, value) in variables.iter().filter(|(name, value)| is_read(name) && !value.is_empty()) {
                let mirrors =
                    name.strip_prefix("PI_").is_some_and(|rest| variables.contains_key(&format!("OMP_{rest}")));
                if !mirrors {
                    self.add(&file, &format!("sets {name}"), value);
                }
            }
        }
    }

    fn survey_place(&mut self, place: &Place, cwd: &Path) {
        let before = self.items.len();
        match place.layout {
            Layout::Modules(kind) => {
                for module in modules::find(place, kind) {
                    self.add(&module, "runs as code", &state_of(&module));
                }
                if self.items.len() > before {
                    // Modules import the files beside them.
                    self.watch(&place.path, "folder", &state_of(&place.path));
                }
            }
            Layout::Mcp => {
                for (name, entry) in mcp::entries(place, cwd).unwrap_or_default() {
                    let action = mcp::parse(place, &name, &entry).map(|server| describe(&server.transport));
                    let action = action.unwrap_or_else(|_| "is configured".to_owned());
                    self.add(&place.path, &format!("MCP server {name} {action}"), &entry.to_string());
                }
            }
            Layout::CommandHooks => {
                for hook in hooks::read(place).0 {
                    self.add(&place.path, &format!("{} hook runs {}", hook.event, hook.command), &hook.matcher);
                }
                if self.items.len() > before {
                    let in_hooks_folder = place.path.ends_with("hooks/hooks.json");
                    let scripts = place.path.with_file_name(if in_hooks_folder { "" } else { "hooks" });
                    self.watch(&place.path, "scripts", &state_of(&scripts));
                }
            }
            _ => {}
        }
    }

    fn survey_plugins(&mut self, folders: &mut Folders, dir: &Path, cwd: &Path) {
        if let Some(registry) = folders.find(dir, PROJECT_DIR) {
            let installed = plugins::installed(&registry, Scope::Project, cwd, &mut Vec::new());
            for plugin in installed.iter().filter(|plugin| plugin.enabled) {
                let hidden = [".mcp.json", ".lsp.json", ".dap.json", ".claude-plugin", ".omp-plugin"];
                let hidden = hidden.map(|name| state_of(&plugin.root.join(name))).concat();
                let state = format!("{:?} {} {hidden}", plugin.features, state_of(&plugin.root));
                self.add(&registry, &format!("loads the plugin {}", plugin.name), &state);
            }
        }
        if let Some(file) = folders.find(dir, &format!(".omp/{}", Overrides::FILE)) {
            self.add(&file, "switches plugins and their features", &state_of(&file));
        }
    }

    fn survey_tool_configs(&mut self, folders: &mut Folders, dir: &Path) {
        for folder in TOOL_CONFIG_DIRS {
            let Some(base) = folders.find(dir, folder) else { continue };
            for (stem, tools) in TOOL_CONFIGS {
                for ending in ["json", "yaml", "yml"] {
                    let Some(file) = folders.find(&base, &format!("{stem}.{ending}")) else { continue };
                    let text = fs::read_text(&file).ok().flatten().unwrap_or_default();
                    let mut parts = vec![format!("configures {tools}")];
                    commands_in(&yaml::parse(&text).unwrap_or_default(), &mut parts);
                    self.add(&file, &parts.join(" and runs "), &text);
                }
            }
        }
    }
}
