use crate::Setup;
use omp_discovery::{Discovered, Note, Options};

fn texts(notes: &[Note]) -> Vec<&str> {
    notes.iter().map(|note| note.text.as_str()).collect()
}

#[test]
fn a_bare_project_adds_nothing() {
    let found = Setup::new(&[]).load();
    assert_eq!(found.prompt_section("main"), "");
    assert!(found.inventory.is_empty() && found.problems.is_empty());
}

#[test]
fn notes_load_outermost_first_with_each_import_once() {
    let setup = Setup::new(&[
        ("~/.omp/agent/AGENTS.md", "\u{feff}user\r\n"),
        (".omp/RULES.md", "sticky"),
        ("AGENTS.md", "See @docs/a.md. Not `x @docs/b.md `\n```\n@docs/b.md\n```"),
        ("CLAUDE.md", "shadowed"),
        ("docs/a.md", "A and @../AGENTS.md"),
        ("docs/b.md", "B"),
        ("api/CLAUDE.md", "api"),
        ("web/AGENTS.md", "web"),
    ]);
    let found = Discovered::load(&setup.config("api"), &Options::default());
    let root = "See A and @../AGENTS.md. Not `x @docs/b.md `\n```\n@docs/b.md\n```";
    assert_eq!(texts(&found.notes), ["user", root, "api", "sticky"]);
    assert_eq!(texts(&found.notes_for("main", &setup.path("web/src/app.ts"))), ["web"]);
    assert!(found.notes_for("main", &setup.path("api/main.py")).is_empty());
}

#[test]
fn an_untrusted_project_reads_nothing_outside_itself() {
    let setup =
        Setup::new(&[("~/private.md", "PRIVATE"), ("AGENTS.md", "See @~/private.md"), (".omp/rules/a.md", "a")]);
    for link in [".omp/RULES.md", ".omp/rules/link.md"] {
        std::os::unix::fs::symlink(setup.path("~/private.md"), setup.path(link)).unwrap();
    }
    let found = setup.load_untrusted();
    assert_eq!(texts(&found.notes), ["See @~/private.md"]);
    assert_eq!((found.rules.len(), found.problems.len()), (1, 3));
    assert!(setup.load().prompt_section("main").contains("See PRIVATE"));
}

#[test]
fn the_projects_system_prompt_wins() {
    let found = Setup::new(&[("~/.omp/agent/SYSTEM.md", "user"), (".claude/SYSTEM.md", "project {{cwd}}\n")]).load();
    assert_eq!(found.system_prompt.as_deref(), Some("project {{cwd}}"));
}

#[test]
fn rules_of_every_tool_apply_always_or_on_demand() {
    let setup = Setup::new(&[
        (".cursor/rules/always.mdc", "---\ndescription:\nglobs:\nalwaysApply: true\n---\nCURSOR"),
        (".cursor/rules/react.mdc", "---\ndescription: Views\nglobs: *.tsx,*.jsx\nalwaysApply: false\n---\nREACT"),
        (".github/instructions/all.instructions.md", "---\napplyTo: \"**\"\n---\nCOPILOT"),
        (".clinerules", "CLINE"),
        (".omp/rules/scouts.md", "---\nalwaysApply: true\nagents: [scout]\n---\nSCOUTS"),
    ]);
    let found = setup.load();
    let prompt = found.prompt_section("main");
    for part in ["CURSOR", "COPILOT", "CLINE", "- react (*.tsx, *.jsx): Views"] {
        assert!(prompt.contains(part), "{prompt}");
    }
    assert!(!prompt.contains("REACT") && !prompt.contains("SCOUTS"));
    assert!(found.prompt_section("scout").contains("SCOUTS"));
    assert_eq!(texts(&found.notes_for("main", &setup.path("src/App.tsx"))), ["REACT"]);
}

#[test]
fn commands_fill_in_arguments_and_leave_code_alone() {
    let found = Setup::new(&[
        (".omp/commands/review.md", "---\ndescription: d\n---\n#$1 <$2> <$5> <$@> <$@[2:1]> ${{ x }} $100"),
        ("~/.omp/agent/commands/review.md", "shadowed"),
        (".claude/commands/git/pr.md", "Open it."),
        (".gemini/commands/plan.toml", "prompt = \"Plan {{args}}\""),
    ])
    .load();
    let expand = |input: &str| found.expand(input).unwrap();
    assert_eq!(expand("/review 42 \"a b\" $1").unwrap(), "#42 <a b> <> <42 a b $1> <a b> ${{ x }} $100");
    assert_eq!(expand("/git:pr don't \"rush\"").unwrap(), "Open it.\n\ndon't \"rush\"");
    assert_eq!(expand("/plan it").unwrap(), "Plan it");
    assert_eq!(expand("/var/log is full"), None);
}

#[test]
fn agents_load_and_a_broken_one_is_reported() {
    let found = Setup::new(&[
        (".claude/agents/a.md", "---\ndescription: d\ntools: Read, Task\noutput: {\"type\": \"object\"}\n---\nWork."),
        (".omp/agents/broken.md", "---\n: [not yaml\n---\n"),
    ])
    .load();
    let agent = &found.agents[0];
    assert_eq!(agent.tools.clone().unwrap(), ["read", "task"]);
    assert_eq!(agent.spawns, ["*"]);
    assert_eq!(agent.output, Some(serde_json::json!({"type": "object"})));
    assert_eq!((found.agents.len(), found.problems.len()), (1, 1));
}
