//! What the set-up adds to the system prompt.

use crate::{Discovered, Note, Rule, Skill};

impl Note {
    /// The note as the model is shown it.
    pub fn render(&self) -> String {
        format!("<notes path=\"{}\">\n{}\n</notes>\n", self.path.display(), self.text)
    }
}

impl Discovered {
    /// Notes, rules that always apply, and indexes of skills and other rules; empty when there are none.
    pub fn prompt_section(&self, agent: &str) -> String {
        let rules = || self.rules.iter().filter(|rule| rule.applies_to(agent));
        let always_on = rules().filter(|rule| rule.is_always_on());
        let always_on = always_on.filter(|rule| self.notes.iter().all(|note| note.text != rule.body));
        let sections: [(&str, String); 4] = [
            (
                "# Notes\nFollow these notes from the user and the project. Where they differ, the later one counts.",
                self.notes.iter().map(Note::render).collect(),
            ),
            (
                "# Rules",
                always_on
                    .map(|rule| format!("<rule name=\"{}\">\n{}\n</rule>\n", rule.name, rule.body))
                    .collect::<Vec<_>>()
                    .concat(),
            ),
            (
                "# Skills\nWhen a task fits a skill, first read skill://<name> and follow it. \
                 Its other files are at skill://<name>/<path>.",
                self.skills.iter().filter(|skill| !skill.hidden).map(Skill::index_line).collect(),
            ),
            (
                "# Rules on demand\nRead rule://<name> before work that it covers.",
                rules().filter(|rule| rule.is_on_demand()).map(Rule::index_line).collect(),
            ),
        ];
        let filled = sections.iter().filter(|(_, body)| !body.is_empty());
        filled.map(|(heading, body)| format!("{heading}\n{}", body.trim_end())).collect::<Vec<_>>().join("\n\n")
    }
}
