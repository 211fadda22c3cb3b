//! Every tool of a session, and which of them a request spells out.
//!
//! The offer is fixed at the first request, since it is the start of the cached prefix. The other tools stand in an
//! index and are reached through one dispatcher; those that arrive later are announced in a message.

use omp_core::{Tool, ToolSpec, model::ModelFacts, text, tool::Exposure};
use serde_json::json;
use std::{collections::BTreeSet, sync::Arc};

/// The tool through which the model reaches those that it was not sent.
pub const DISPATCHER: &str = "use_tool";

/// Tools of extensions, hosts and MCP servers are offered directly while they stay within both limits.
const FEW_TOOLS: usize = 16;
const FEW_BYTES: usize = 12_000;
/// Past this, the index names groups and leaves the rest to search.
const INDEX_BYTES: usize = 1500;
const SEARCH_HITS: usize = 15;

/// Which tools the user allows.
#[derive(Clone, Debug)]
pub enum ToolChoice {
    /// All but these.
    Except(Vec<String>),
    /// These and no others, all offered directly.
    Only(Vec<String>),
}

impl Default for ToolChoice {
    fn default() -> Self {
        Self::Except(Vec::new())
    }
}

#[derive(Default)]
pub(crate) struct Registry {
    pub choice: ToolChoice,
    /// A later group's tool replaces an earlier one of the same name.
    groups: Vec<(String, Vec<Arc<dyn Tool>>)>,
    offer: Option<Arc<[ToolSpec]>>,
    /// The names that the model has been told of.
    known: BTreeSet<String>,
    /// The tools that a message in the context has announced. An offer that is made afresh, as on a resume, leaves
    /// them out, and so stays the one that the provider has cached.
    pub announced: BTreeSet<String>,
    changed: bool,
}

type Grouped<'a> = (&'a str, &'a Arc<dyn Tool>);

pub(crate) fn summary(tool: &Arc<dyn Tool>, model: &ModelFacts) -> String {
    let description = tool.spec(model).description;
    let first = description.lines().next().unwrap_or_default();
    format!("{}: {}", tool.name(), text::one_line(first.split_once(". ").map_or(first, |(sentence, _)| sentence), 100))
}

fn index(tools: &[Grouped], model: &ModelFacts) -> String {
    let (mut lines, mut bytes) = (Vec::new(), 0);
    for group in tools.chunk_by(|a, b| a.0 == b.0) {
        let listed: Vec<_> = group.iter().map(|(_, tool)| summary(tool, model)).collect();
        let size: usize = listed.iter().map(String::len).sum();
        if bytes + size <= INDEX_BYTES {
            bytes += size;
            lines.extend(listed);
        } else {
            lines.push(format!("({} from {}: search them)", text::count(group.len(), "tool"), group[0].0));
        }
    }
    lines.join("\n")
}

fn dispatcher(index: &str) -> ToolSpec {
    let description =
        format!("More tools. `name` alone shows a tool's manual (other words search); add `args` to run it.\n{index}");
    let properties = json!({ "name": { "type": "string" }, "args": { "type": "object" } });
    ToolSpec::new(DISPATCHER, &description, json!({ "type": "object", "properties": properties, "required": ["name"] }))
}

impl Registry {
    pub fn set_group(&mut self, name: &str, tools: Vec<Arc<dyn Tool>>) {
        match self.groups.iter_mut().find(|(group, _)| group == name) {
            Some((_, old)) => *old = tools,
            None => self.groups.push((name.to_owned(), tools)),
        }
        self.changed = true;
    }

    /// Makes the next request state the tools afresh, which costs the prompt cache.
    pub fn reopen_offer(&mut self) {
        self.offer = None;
    }

    pub fn allow(&mut self, name: &str) {
        if let (false, ToolChoice::Only(names)) = (self.allows(name), &mut self.choice) {
            names.push(name.to_owned());
            self.changed = true;
        }
    }

    /// The tools that a subagent starts with.
    pub fn for_child(&self) -> Self {
        let inherited = |tools: &[Arc<dyn Tool>]| tools.iter().filter(|tool| tool.is_inherited()).cloned().collect();
        Self {
            groups: self.groups.iter().map(|(name, tools)| (name.clone(), inherited(tools))).collect(),
            ..Self::default()
        }
    }

    fn allows(&self, name: &str) -> bool {
        match &self.choice {
            ToolChoice::Except(names) => names.iter().all(|denied| denied != name),
            ToolChoice::Only(names) => names.iter().any(|allowed| allowed == name),
        }
    }

    pub fn registered(&self) -> Vec<Grouped<'_>> {
        let all = self.groups.iter().flat_map(|(group, tools)| tools.iter().map(move |tool| (group.as_str(), tool)));
        let mut seen = BTreeSet::new();
        let mut tools: Vec<_> = all.rev().filter(|(_, tool)| seen.insert(tool.name())).collect();
        tools.reverse();
        tools
    }

    pub fn allowed(&self) -> Vec<Grouped<'_>> {
        self.registered().into_iter().filter(|(_, tool)| self.allows(tool.name())).collect()
    }

    /// The tool that a model means by `name`: models trained elsewhere write `Bash` or `apply_patch`.
    pub fn find(&self, name: &str) -> Option<Arc<dyn Tool>> {
        let exact = |name: &str| {
            let mut tools = self.groups.iter().flat_map(|(_, tools)| tools).rev();
            tools.find(|tool| tool.name() == name).filter(|_| self.allows(name)).cloned()
        };
        exact(name).or_else(|| exact(&if name == "apply_patch" { "edit".to_owned() } else { name.to_lowercase() }))
    }

    /// The definitions for a request.
    pub fn offer(&mut self, model: &ModelFacts, use_index: bool) -> Arc<[ToolSpec]> {
        if !use_index && self.changed {
            self.reopen_offer();
        }
        if let Some(offer) = &self.offer {
            return offer.clone();
        }
        let (offer, names) = (self.compose(model, use_index), self.names());
        (self.known, self.changed) = (names, false);
        self.offer.insert(offer).clone()
    }

    pub fn has_offer(&self) -> bool {
        self.offer.is_some()
    }

    /// What [`Registry::offer`] would return, without fixing it.
    pub fn preview(&self, model: &ModelFacts, use_index: bool) -> Arc<[ToolSpec]> {
        self.offer.clone().unwrap_or_else(|| self.compose(model, use_index))
    }

    fn names(&self) -> BTreeSet<String> {
        self.allowed().iter().map(|(_, tool)| tool.name().to_owned()).collect()
    }

    fn compose(&self, model: &ModelFacts, use_index: bool) -> Arc<[ToolSpec]> {
        let mut tools = self.allowed();
        if !use_index || matches!(self.choice, ToolChoice::Only(_)) {
            return tools.iter().map(|(_, tool)| tool.spec(model)).collect();
        }
        tools.retain(|(_, tool)| tool.exposure() == Exposure::Direct || !self.announced.contains(tool.name()));
        let (mut direct, mut indexed, mut few) = (Vec::new(), Vec::new(), (0, 0));
        for group in tools.chunk_by(|a, b| a.0 == b.0) {
            let optional = || group.iter().filter(|(_, tool)| tool.exposure() == Exposure::WhileFew);
            let size = |spec: ToolSpec| spec.description.len() + spec.parameters.to_string().len();
            let count = few.0 + optional().count();
            let bytes =
                (count <= FEW_TOOLS).then(|| few.1 + optional().map(|(_, tool)| size(tool.spec(model))).sum::<usize>());
            let fits = bytes.filter(|bytes| *bytes <= FEW_BYTES.min(model.context_window as usize / 4));
            few = fits.map_or(few, |bytes| (count, bytes));
            for (name, tool) in group {
                match tool.exposure() {
                    Exposure::Direct => direct.push(tool.spec(model)),
                    Exposure::WhileFew if fits.is_some() => direct.push(tool.spec(model)),
                    _ => indexed.push((*name, *tool)),
                }
            }
        }
        direct.push(dispatcher(&index(&indexed, model)));
        direct.into()
    }

    /// What to tell the model of tools that have arrived since the offer was fixed, and their names.
    pub fn take_news(&mut self, model: &ModelFacts) -> Option<(String, Vec<String>)> {
        if !std::mem::take(&mut self.changed) {
            return None;
        }
        let fresh: Vec<_> = self.allowed().into_iter().filter(|(_, tool)| !self.known.contains(tool.name())).collect();
        let names = fresh.iter().map(|(_, tool)| tool.name().to_owned()).collect();
        let news =
            (!fresh.is_empty()).then(|| (format!("New tools, for {DISPATCHER}:\n{}", index(&fresh, model)), names));
        self.known = self.names();
        if news.is_some() && matches!(self.choice, ToolChoice::Only(_)) {
            // There is no dispatcher to reach them through.
            self.reopen_offer();
            return None;
        }
        news
    }

    /// The manual of the tool called `query`, or else the tools whose text holds its words.
    pub fn look_up(&self, query: &str, model: &ModelFacts) -> String {
        if let Some(spec) = self.find(query).map(|tool| tool.spec(model)) {
            return format!(
                "{}\n\nargs: {}\n\nRun it with {DISPATCHER}(name=\"{}\", args={{…}}).",
                spec.description, spec.parameters, spec.name
            );
        }
        let query = query.to_lowercase();
        let words: Vec<_> = query.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
        let score = |tool: &Arc<dyn Tool>| {
            let (name, description) = (tool.name().to_lowercase(), tool.spec(model).description.to_lowercase());
            words
                .iter()
                .map(|word| 2 * usize::from(name.contains(word)) + usize::from(description.contains(word)))
                .sum::<usize>()
        };
        let mut hits: Vec<_> =
            self.allowed().into_iter().map(|(_, tool)| (score(tool), tool)).filter(|hit| hit.0 > 0).collect();
        hits.sort_by_key(|(score, _)| std::cmp::Reverse(*score));
        let shown: Vec<_> = hits.iter().take(SEARCH_HITS).map(|(_, tool)| summary(tool, model)).collect();
        match hits.len() {
            0 => format!("No tool matches `{query}`. Try other words."),
            found => format!(
                "{} of {} that match; give a name for its manual:\n{}",
                shown.len(),
                text::count(found, "tool"),
                shown.join("\n")
            ),
        }
    }
}
