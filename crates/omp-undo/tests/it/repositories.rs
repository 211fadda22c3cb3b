use crate::{Project, tree};
use std::fs;

#[test]
fn tracked_files_are_not_copied_and_git_is_left_alone() {
    for version in [2, 4] {
        let project = Project::new(&[("src/changed", "changed\n"), ("src/same", "same\n"), ("src.txt", "same\n")]);
        project.commit();
        project.git(&format!("update-index --index-version {version}"));
        let (files, repository) = (project.tree(), tree(&project.root.join(".git")));
        let step = project.prompt(|| {
            let store = tree(&project.top.path().join("store"));
            assert!(!store.values().any(|(_, bytes)| bytes.ends_with(b"same\n")));
            project.write("src/changed", "agent\n");
        });
        assert_eq!(step.paths, [project.root.join("src/changed")]);
        project.history.undo(&step.id).unwrap();
        assert_eq!((project.tree(), tree(&project.root.join(".git"))), (files, repository));
    }
}

#[test]
fn files_that_git_converts_come_back_byte_for_byte() {
    let attributes = (".gitattributes", "*.txt text\n*.up filter=upper\n");
    let project = Project::new(&[attributes, ("crlf.txt", "a\r\nb\r\n"), ("mixed.txt", "a\r\nb\n"), ("a.up", "abc")]);
    project.git("init -q");
    project.git("config filter.upper.clean tr\ta-z\tA-Z");
    project.commit();
    let files = project.tree();
    let step = project.prompt(|| files.keys().for_each(|path| fs::remove_file(path).unwrap()));
    project.history.undo(&step.id).unwrap();
    assert_eq!(project.tree(), files);
}

#[test]
fn small_ignored_files_are_covered_and_ignored_folders_are_not() {
    let project = Project::new(&[(".gitignore", ".env\ndata/\n"), (".env", "KEY=1"), ("data/old", "x")]);
    project.commit();
    let step = project.prompt(|| {
        for path in [".gitignore", ".env", "data/new", "node_modules/left-pad/index.js"] {
            project.write(path, "agent");
        }
    });
    assert_eq!(step.paths, [project.root.join(".env"), project.root.join(".gitignore")]);
    project.history.undo(&step.id).unwrap();
    assert_eq!([project.read(".env"), project.read("data/old"), project.read("data/new")], ["KEY=1", "x", "agent"]);
}
