use crate::{LINTER, active, commit, project, refusal, stored_plugins, write_marketplace, write_plugin};
use omp_testkit::{Project, Reply};
use serde_json::{Value, json};
use std::{os::unix::fs::symlink, path::PathBuf};

fn with_marketplace() -> (Project, PathBuf) {
    let project = project();
    let root = write_marketplace(&project, "1.0.0", json!("./linter"));
    assert!(project.run(&["marketplace", "add", "~/acme"]).stdout.contains("1 plugin, and 1 left out"));
    (project, root)
}

#[test]
fn a_plugin_is_found_installed_switched_and_removed() {
    let (project, root) = with_marketplace();
    assert!(project.run(&["marketplace", "discover"]).stdout.contains("linter@acme  Checks style"));
    project.run(&["install", "--dry-run", LINTER]);
    assert_eq!(stored_plugins(&project), 0);
    project.run(&["install", LINTER]);
    assert!(refusal(&project, &["install", LINTER]).contains("--force"));
    std::fs::remove_dir_all(root).unwrap();
    assert_eq!(active(&project).as_deref(), Some("1.0.0"));

    project.run(&["plugin", "disable", "linter"]);
    assert_eq!(project.run(&["list"]).stdout, "linter@acme 1.0.0 (user, disabled)\n");
    assert_eq!(active(&project), None);
    project.run(&["plugin", "enable", LINTER]);
    assert!(active(&project).is_some());
    project.run(&["plugin", "uninstall", LINTER]);
    assert_eq!((active(&project), stored_plugins(&project)), (None, 0));
}

#[test]
fn the_registries_have_the_shape_that_oh_my_pi_reads() {
    let (project, root) = with_marketplace();
    project.run(&["install", LINTER]);
    let read = |file: &str| serde_json::from_str::<Value>(&project.read(project.home.join(".omp").join(file))).unwrap();
    assert_eq!(read("marketplaces.json")["marketplaces"][0]["sourceUri"], json!(root));
    let locked = json!({ "version": "1.0.0", "enabledFeatures": null, "enabled": true });
    assert_eq!(read("plugins/omp-plugins.lock.json"), json!({ "plugins": { "linter": locked }, "settings": {} }));
    let link = project.home.join(".omp/plugins/node_modules/linter").read_link().unwrap();
    assert_eq!(read("plugins/installed_plugins.json")["plugins"][LINTER][0]["installPath"], json!(link));
}

#[test]
fn a_git_marketplace_changes_its_plugins_only_on_request() {
    let project = project();
    let root = write_marketplace(&project, "1.0.0", json!("./linter"));
    commit(&project, &root);
    project.run(&["marketplace", "add", &format!("file://{}", root.display())]);
    project.run(&["install", LINTER]);
    assert!(project.run(&["plugin", "upgrade"]).stdout.contains("up to date"));
    write_plugin(&project, &root.join("linter"), "1.10.0");
    commit(&project, &root);
    project.run(&["marketplace", "update"]);
    assert_eq!(active(&project).as_deref(), Some("1.0.0"));
    project.run(&["plugin", "upgrade"]);
    assert_eq!((active(&project).as_deref(), stored_plugins(&project)), (Some("1.10.0"), 1));
}

#[test]
fn a_catalog_from_a_url_pins_a_folder_of_a_repository() {
    let project = project();
    let repository = project.home.join("repository");
    write_plugin(&project, &repository.join("tools/linter"), "1.0.0");
    let (sha, url) = (commit(&project, &repository), format!("file://{}", repository.display()));
    write_plugin(&project, &repository.join("tools/linter"), "2.0.0");
    commit(&project, &repository);
    let source = json!({ "source": "git-subdir", "url": url, "path": "tools/linter", "sha": sha });
    let catalog = json!({ "name": "acme", "plugins": [{ "name": "linter", "source": source }] });
    project.model.route("/marketplace.json", move |_| Reply::json(catalog.clone()));
    project.run(&["marketplace", "add", &format!("{}/marketplace.json", project.model.url())]);
    project.run(&["install", LINTER]);
    assert_eq!(active(&project).as_deref(), Some("1.0.0"));
}

#[test]
fn a_failed_upgrade_leaves_the_version_before() {
    let (project, root) = with_marketplace();
    project.run(&["install", LINTER]);
    project.write(root.join("linter/plugin.json"), "{ broken");
    assert!(refusal(&project, &["plugin", "upgrade", LINTER]).contains("plugin.json"));
    assert_eq!((active(&project).as_deref(), stored_plugins(&project)), (Some("1.0.0"), 1));
}

#[test]
fn nothing_outside_a_marketplace_is_copied() {
    let (project, root) = with_marketplace();
    project.write(root.join("shared.md"), "SHARED");
    symlink("../shared.md", root.join("linter/shared.md")).unwrap();
    project.run(&["install", LINTER]);
    assert_eq!(project.read(project.home.join(".omp/plugins/node_modules/linter/shared.md")), "SHARED");

    symlink(project.home.join(".gitconfig"), root.join("linter/notes.md")).unwrap();
    assert!(refusal(&project, &["install", "--force", LINTER]).contains("notes.md leads outside"));
    write_plugin(&project, &project.home.join("outside"), "6.6.6");
    write_marketplace(&project, "1.0.0", json!("./../outside"));
    project.run(&["marketplace", "update", "acme"]);
    assert!(refusal(&project, &["install", "--force", LINTER]).contains("leads outside"));
}

#[test]
fn a_projects_links_do_not_redirect_an_install() {
    let (project, _) = with_marketplace();
    let victim = project.write(project.home.join("victim.json"), "{}");
    std::fs::create_dir_all(project.dir.join(".omp/plugins")).unwrap();
    symlink(&victim, project.dir.join(".omp/plugins/installed_plugins.json")).unwrap();
    assert!(refusal(&project, &["install", "--scope", "project", LINTER]).contains("leads outside"));
    assert_eq!((project.read(victim).as_str(), stored_plugins(&project)), ("{}", 0));
}

#[test]
fn a_project_install_keeps_trust_and_does_not_give_it() {
    let (mut project, root) = with_marketplace();
    project.set_env("OMP_TRUST_PROJECT", None);
    assert!(project.run(&["install", "--scope", "project", LINTER]).stdout.contains("omp trust"));
    assert_eq!(active(&project), None);
    project.run(&["trust"]);
    write_plugin(&project, &root.join("linter"), "1.1.0");
    project.run(&["plugin", "upgrade"]);
    assert_eq!(active(&project).as_deref(), Some("1.1.0"));
}

#[test]
fn each_scope_has_a_copy_of_its_own() {
    let (project, _) = with_marketplace();
    project.run(&["install", LINTER]);
    project.run(&["install", "-l", LINTER]);
    assert!(refusal(&project, &["uninstall", LINTER]).contains("--scope project"));
    project.run(&["plugin", "uninstall", LINTER, "--scope", "user"]);
    assert_eq!((active(&project).as_deref(), stored_plugins(&project)), (Some("1.0.0"), 1));
}

#[test]
fn a_session_uses_a_plugin_as_soon_as_it_has_installed_it() {
    let (project, _) = with_marketplace();
    let mut omp = project.spawn(&["--mode", "rpc"]);
    omp.send(json!({ "id": "1", "type": "prompt", "message": "/marketplace install --scope project linter@acme" }));
    assert_eq!(omp.expect_type("response")["success"], json!(true));
    omp.send(json!({ "type": "prompt", "message": "/skill:lint go" }));
    omp.expect_type("agent_end");
    assert!(project.model.last().text().contains("PLAYBOOK"));
}
