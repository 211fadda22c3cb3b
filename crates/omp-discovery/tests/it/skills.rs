use crate::{Setup, statuses};
use omp_core::resource::Resource;
use omp_discovery::Status;
use std::sync::Arc;

const SKILL: &str = "---\ndescription: Use when: needed\n---\nPLAYBOOK\n";

#[test]
fn the_highest_copy_wins_and_filters_apply() {
    let setup = Setup::new(&[
        ("~/.omp/agent/config.yml", "ignoredSkills: ['*-old']\ndisabledExtensions: ['skill:off']\n"),
        ("~/.omp/agent/skills/db/SKILL.md", SKILL),
        (".claude/skills/db/SKILL.md", SKILL),
        (".omp/skills/git-old/SKILL.md", SKILL),
        (".omp/skills/off/SKILL.md", SKILL),
        (".omp/skills/group/deep/SKILL.md", SKILL),
    ]);
    let found = setup.load();
    let winner = setup.path("~/.omp/agent/skills/db/SKILL.md");
    assert_eq!(statuses(&found, "skill:db"), [Status::Active, Status::ShadowedBy(winner)]);
    assert_eq!(statuses(&found, "skill:off"), [Status::Disabled]);
    assert_eq!(found.skills.len(), 1);
    assert!(found.prompt_section("main").ends_with("- db: Use when: needed"));
    assert!(found.problems[0].to_string().contains("nested too deep"));
}

#[test]
fn frontmatter_longer_than_the_head_is_read() {
    let text = format!("---\r\n{}description: last\r\n---\r\nBody", "# é comment\r\n".repeat(400));
    assert_eq!(Setup::new(&[(".omp/skills/a/skill.md", text.as_str())]).load().skills[0].description, "last");
}

#[test]
fn a_skill_is_invoked_by_a_whole_word() {
    let setup = Setup::new(&[(".omp/skills/db/SKILL.md", SKILL)]);
    let found = setup.load();
    for input in ["/skill:db check it", "Use /skill:db, and check it"] {
        let prompt = found.expand(input).unwrap().unwrap();
        assert!(prompt.contains("PLAYBOOK") && prompt.ends_with("check it"), "{prompt}");
    }
    assert_eq!(found.expand("see docs/skill:db").unwrap(), None);
    assert!(found.expand("/skill:bd").unwrap_err().to_string().contains("there are: db"));
}

#[tokio::test]
async fn a_skills_url_stays_in_its_folder() {
    let setup = Setup::new(&[(".omp/skills/db/SKILL.md", SKILL), (".omp/skills/db/more.md", "more")]);
    let scheme = Arc::new(setup.load()).skill_scheme();
    let more = scheme.read("skill://db/more.md").await.unwrap();
    assert!(matches!(more, Resource::Path(path) if path == setup.path(".omp/skills/db/more.md")));
    assert!(scheme.read("skill://db/../../x").await.is_err());
}
