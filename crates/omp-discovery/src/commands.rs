//! Markdown commands and prompt templates, and the expansion of what a user types.

use crate::{
    Discovered, Item, Kind, Origin, Problem, Skill,
    files::{self, file_name},
    frontmatter::Document,
    loader::{Loader, Page},
    sources::Place,
};
use anyhow::{Context, Result};
use omp_core::text::one_line;
use std::path::PathBuf;

#[derive(Clone, Debug)]
pub struct Template {
    /// Without the slash.
    pub name: String,
    pub description: String,
    pub argument_hint: String,
    pub body: String,
    pub path: PathBuf,
    pub origin: Origin,
}

/// What follows a command's name.
#[derive(Debug, Default, PartialEq, Eq)]
pub struct Arguments {
    pub words: Vec<String>,
    /// The words with the blanks and line breaks that stood between them.
    pub all: String,
}

impl Arguments {
    /// Splits at blanks. Quotes group only where they start and end a word, so apostrophes and code stay as typed.
    pub fn split(text: &str) -> Self {
        let (mut arguments, mut rest) = (Self::default(), text.trim());
        // Quotes that have no partner further on: each is searched for once.
        let mut unmatched = Vec::new();
        while let Some(first) = rest.chars().next() {
            let mut closing = None;
            if matches!(first, '"' | '\'') && !unmatched.contains(&first) {
                let ends_word = |at: &usize| rest[at + 1..].chars().next().is_none_or(char::is_whitespace);
                closing = rest.match_indices(first).skip(1).map(|(at, _)| at).find(ends_word);
                unmatched.extend(closing.is_none().then_some(first));
            }
            let (word, after) = match closing {
                Some(at) => (&rest[1..at], &rest[at + 1..]),
                None => rest.split_at(rest.find(char::is_whitespace).unwrap_or(rest.len())),
            };
            rest = after.trim_start();
            arguments.all.extend([word, &after[..after.len() - rest.len()]]);
            arguments.words.push(word.to_owned());
        }
        arguments
    }

    /// The value of the placeholder that `text`, which follows a `$`, starts with, and the rest of `text`.
    fn placeholder<'a>(&self, text: &'a str) -> Option<(String, &'a str)> {
        if let Some((start, count, rest)) = slice(text) {
            let words: Vec<_> = self.words.iter().skip(start).take(count).map(String::as_str).collect();
            return Some((words.join(" "), rest));
        }
        if let Some(rest) = text.strip_prefix("ARGUMENTS").or(text.strip_prefix('@')) {
            return Some((self.all.clone(), rest));
        }
        // `$0` belongs to a shell, and `$100` is a price.
        let (position, rest) = number(text).filter(|(position, _)| (1..100).contains(position))?;
        Some((self.words.get(position - 1).cloned().unwrap_or_default(), rest))
    }
}

fn number(text: &str) -> Option<(usize, &str)> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    Some((digits.parse().ok()?, rest))
}

/// Reads `@[start]` or `@[start:count]`: the first word's index, the count, and the rest of `text`.
fn slice(text: &str) -> Option<(usize, usize, &str)> {
    let (start, rest) = number(text.strip_prefix("@[")?)?;
    let (count, rest) = match rest.strip_prefix(':') {
        Some(rest) => number(rest).unwrap_or((usize::MAX, rest)),
        None => (usize::MAX, rest),
    };
    Some((start.checked_sub(1)?, count, rest.strip_prefix(']')?))
}

impl Template {
    /// The body with its placeholders filled, in one pass. If it has none, the arguments are appended.
    pub fn fill(&self, typed: &str) -> String {
        let arguments = Arguments::split(typed);
        let (mut filled, mut rest, mut used) = (String::new(), self.body.as_str(), false);
        while let Some((before, after)) = rest.split_once('$') {
            let placeholder = arguments.placeholder(after);
            used |= placeholder.is_some();
            let (value, after) = placeholder.unwrap_or_else(|| ("$".to_owned(), after));
            filled.extend([before, value.as_str()]);
            rest = after;
        }
        filled.push_str(rest);
        if !used && !typed.trim().is_empty() {
            filled.extend(["\n\n", typed.trim()]);
        }
        filled
    }

    fn parse(place: &Place, page: &Page) -> Result<Self> {
        let (description, argument_hint, body) = if files::strip_ending(file_name(&page.path), &[".toml"]).is_some() {
            // Gemini's form.
            let data = files::read_data(&page.path)?;
            let prompt = data["prompt"].as_str().context("the command has no `prompt`")?;
            (files::scalar(&data["description"]), None, prompt.trim().replace("{{args}}", "$ARGUMENTS"))
        } else {
            let document = Document::parse(&page.text);
            (Some(document.summary()), document.text("argumentHint"), document.body.to_owned())
        };
        Ok(Self {
            name: format!("{}{}", place.prefix, page.name.replace(' ', "-")),
            description: one_line(&description.unwrap_or_default(), 200),
            argument_hint: argument_hint.unwrap_or_default(),
            body,
            path: page.path.clone(),
            origin: place.origin.clone(),
        })
    }
}

impl Discovered {
    /// The prompt that `input` stands for, if it is a Markdown command or has `/skill:name` in it.
    pub fn expand(&self, input: &str) -> Result<Option<String>> {
        let input = input.trim();
        let (first, rest) = input.split_once(char::is_whitespace).unwrap_or((input, ""));
        let name = first.strip_prefix('/');
        if let Some(command) = self.commands.iter().find(|command| Some(command.name.as_str()) == name) {
            return Ok(Some(command.fill(rest)));
        }
        let leading = skill_token(first);
        let is_other_command = first.starts_with('!') || name.is_some_and(|name| !name.contains('/'));
        if !self.skill_commands || (leading.is_none() && is_other_command) {
            return Ok(None);
        }
        let mut skills: Vec<&Skill> = leading.map(|name| self.skill(name)).transpose()?.into_iter().collect();
        for name in rest.split_whitespace().filter_map(skill_token) {
            if skills.iter().all(|skill| skill.name != name) {
                skills.extend(self.skills.iter().find(|skill| skill.name == name));
            }
        }
        if skills.is_empty() {
            return Ok(None);
        }
        let mut parts = skills.into_iter().map(Skill::invocation).collect::<Result<Vec<_>>>()?;
        parts.push(if leading.is_some() { rest.trim() } else { input }.to_owned());
        Ok(Some(parts.join("\n\n").trim_end().to_owned()))
    }
}

fn skill_token(word: &str) -> Option<&str> {
    Some(word.strip_prefix("/skill:")?.trim_end_matches(['.', ',', ';', ':', '!', '?', ')']))
}

impl Loader<'_> {
    pub fn load_commands(&mut self, place: &Place) {
        let endings: &[&str] = if place.origin.source == "gemini" { &[".toml", ".md"] } else { &[".prompt.md", ".md"] };
        for page in self.pages(place, endings) {
            match Template::parse(place, &page) {
                Ok(command) => {
                    let item = Item::new(Kind::SlashCommand, &command.name, &page.path, &place.origin);
                    if self.admit_by_name(place, Item { description: command.description.clone(), ..item }) {
                        self.found.commands.push(command);
                    }
                }
                Err(error) => self.reject(place, Problem::unreadable(&page.path, &error)),
            }
        }
    }
}
