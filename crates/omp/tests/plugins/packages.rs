use crate::{active, commit, project, refusal, stored_plugins, write_plugin};
use omp_testkit::Project;
use serde_json::json;
use std::{os::unix::fs::PermissionsExt, path::PathBuf};

fn linked(project: &Project) -> PathBuf {
    let root = project.home.join("work");
    write_plugin(project, &root, "1.0.0");
    project.write(root.join("extra/deep/SKILL.md"), "---\ndescription: DEEP-SKILL\n---\nDeep.\n");
    let settings = json!({ "depth": { "type": "number", "max": 5 }, "token": { "type": "string", "secret": true } });
    let omp = json!({ "features": { "deep": { "skills": "./extra" } }, "settings": settings });
    project.write(root.join("package.json"), json!({ "name": "@acme/linter", "omp": omp }).to_string());
    project.run(&["plugin", "link", "~/work"]);
    root
}

#[test]
fn a_linked_folder_is_used_in_place_and_left_alone() {
    let project = project();
    let root = linked(&project);
    write_plugin(&project, &root, "2.0.0");
    assert_eq!(active(&project).as_deref(), Some("2.0.0"));
    project.run(&["uninstall", "@acme/linter"]);
    assert_eq!(active(&project), None);
    assert!(root.join("plugin.json").exists());
}

#[test]
fn features_and_settings_are_checked_against_the_manifest() {
    let project = project();
    linked(&project);
    assert!(refusal(&project, &["plugin", "features", "@acme/linter", "--enable", "wide"]).contains("It has: deep"));
    for (flag, offered) in [("--enable", true), ("--disable", false)] {
        project.run(&["plugin", "features", "@acme/linter", flag, "deep"]);
        project.run(&["-p", "go"]);
        assert_eq!(project.model.last().system().contains("DEEP-SKILL"), offered);
    }
    assert!(refusal(&project, &["plugin", "config", "set", "@acme/linter", "depth", "9"]).contains("at most 5"));
    project.run(&["plugin", "config", "set", "@acme/linter", "depth", "3"]);
    project.run(&["plugin", "config", "set", "@acme/linter", "token", "hunter2"]);
    let shown = project.run(&["plugin", "config", "list", "@acme/linter"]).stdout;
    assert!(shown.contains("depth = 3") && !shown.contains("hunter2"), "{shown}");
}

#[test]
fn the_doctor_names_what_is_missing_and_drops_a_dead_link() {
    let project = project();
    let root = linked(&project);
    project.run(&["plugin", "doctor"]);
    project.write(root.join("package.json"), json!({ "omp": { "extensions": ["./src/main.ts"] } }).to_string());
    assert!(refusal(&project, &["plugin", "doctor"]).contains("src/main.ts"));
    std::fs::remove_dir_all(root).unwrap();
    project.run(&["plugin", "doctor", "--fix"]);
    assert_eq!(project.run(&["list"]).stdout, "No plugins are installed.\n");
}

#[test]
fn a_plugin_from_git_follows_its_branch_unless_it_is_pinned() {
    let project = project();
    let root = project.home.join("repository");
    write_plugin(&project, &root, "1.0.0");
    let (first, url) = (commit(&project, &root), format!("file://{}", root.display()));
    project.run(&["install", &url]);
    write_plugin(&project, &root, "1.1.0");
    commit(&project, &root);
    project.run(&["plugin", "upgrade"]);
    assert_eq!(active(&project).as_deref(), Some("1.1.0"));
    project.run(&["install", &format!("{url}#{first}")]);
    project.run(&["plugin", "upgrade"]);
    assert_eq!((active(&project).as_deref(), stored_plugins(&project)), (Some("1.0.0"), 1));
}

#[test]
fn an_npm_plugin_is_fetched_without_scripts_and_a_failure_changes_nothing() {
    let mut project = project();
    write_plugin(&project, &project.home.join("published"), "1.0.0");
    let script = "#!/bin/sh\necho \"$@\" > ~/arguments\nmkdir node_modules\n\
                  cp -r ~/published node_modules/linter\n\
                  grep -q latest package.json || { echo 'no such version' >&2; exit 1; }\n";
    let bun = project.write(project.home.join("bin/bun"), script);
    std::fs::set_permissions(&bun, std::fs::Permissions::from_mode(0o755)).unwrap();
    let path = format!("{}/bin:{}", project.home.display(), std::env::var("PATH").unwrap());
    project.set_env("PATH", Some(&path));

    assert!(project.run(&["install", "npm:linter"]).stderr.contains("Downloading linter with bun"));
    assert!(project.read(project.home.join("arguments")).contains("--ignore-scripts"));
    assert!(refusal(&project, &["install", "npm:linter@9.9.9"]).contains("no such version"));
    assert_eq!((active(&project).as_deref(), stored_plugins(&project)), (Some("1.0.0"), 1));
}
