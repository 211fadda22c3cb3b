use crate::project;
use serde_json::json;
use std::process::Command;

fn conflict(n: usize) -> String {
    format!("<<<<<<< HEAD\nours {n}\n||||||| base\nbase {n}\n=======\ntheirs {n}\n>>>>>>> other\n")
}

#[tokio::test]
async fn numbers_hold_while_conflicts_are_resolved() {
    let project = project();
    project.put("a.txt", format!("\u{feff}{}same\n{}", conflict(1), conflict(2)).replace('\n', "\r\n"));
    assert!(project.read("a.txt").await.unwrap().contains("2 merge conflicts: conflict://1 at line 1, conflict://2"));
    assert!(project.read("a.txt:conflicts").await.unwrap().contains("conflict://2 at a.txt:9-15"));
    let access = project.tool("write").access(&json!({"path": "conflict://1"}), &project.context.workspace);
    assert_eq!(access.writes, [project.path("a.txt")]);

    project.write("conflict://1", "merged\n").await.unwrap();
    assert!(project.write("conflict://1", "again").await.unwrap_err().contains("resolved"));
    assert_eq!(project.read("conflict://2/base").await.unwrap(), "base 2");
    assert!(project.write("conflict://2/ours", "x").await.is_err());
    assert!(project.write("conflict://2", "@both\nend").await.unwrap().contains("0 left"));
    assert_eq!(project.text("a.txt"), "\u{feff}merged\r\nsame\r\nours 2\r\ntheirs 2\r\nend\r\n");
}

#[tokio::test]
async fn conflicts_with_the_same_text_are_told_apart_and_all_are_resolved_or_none() {
    let (project, text) = (project(), format!("{0}same\n{0}", conflict(1)));
    project.put("a.txt", &text);
    project.read("a.txt:conflicts").await.unwrap();
    assert!(project.write("conflict://*", "1: @ours\n3: @ours").await.is_err());
    assert_eq!(project.text("a.txt"), text);
    project.write("conflict://*", "2: @ours\n1: @theirs").await.unwrap();
    assert_eq!(project.text("a.txt"), "theirs 1\nsame\nours 1\n");
}

#[tokio::test]
async fn the_star_finds_what_git_has_left_unmerged() {
    let project = project();
    let script = "git init -q -b main; save() { echo $1 > a.txt; git add a.txt; git commit -qm $1; }
        git config user.name n; git config user.email e@example.com
        save base; git checkout -qb other; save theirs; git checkout -q main; save ours; git merge other";
    let mut shell = Command::new("sh");
    shell.args(["-c", script]).current_dir(project.path("")).env("GIT_CONFIG_GLOBAL", "/dev/null").output().unwrap();
    assert!(project.read("conflict://*").await.unwrap().starts_with("conflict://1 at a.txt:1-5"));
    project.write("conflict://*", "@theirs").await.unwrap();
    assert_eq!(project.text("a.txt"), "theirs\n");
}
