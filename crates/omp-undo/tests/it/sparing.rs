use crate::{Project, tree};
use std::fs::{self, File};

#[test]
fn later_edits_are_merged_or_reported() {
    let project = Project::new(&[("apart", "1\n2\n3\n4\n5\n"), ("same", "1\n")]);
    let step = project.prompt(|| {
        project.write("apart", "agent\n2\n3\n4\n5\n");
        project.write("same", "agent\n");
        project.write("new", "agent\n");
    });
    project.write("apart", "agent\n2\n3\n4\nuser\n");
    project.write("same", "user\n");
    project.write("new", "user\n");
    let outcome = project.history.undo(&step.id).unwrap();
    assert_eq!(["apart", "same", "new"].map(|path| project.read(path)), ["1\n2\n3\n4\nuser\n", "user\n", "user\n"]);
    assert_eq!((outcome.restored.len(), outcome.conflicts.len()), (1, 2), "{outcome}");
    assert!(project.history.undo(&step.id).is_err());
}

#[test]
fn an_interrupted_prompt_is_undone_without_deleting_on_a_guess() {
    let project = Project::new(&[("old", "old")]);
    let (mut recording, written) = (project.begin(), [project.root.join("written")]);
    recording.before_write(&written).unwrap();
    project.write("written", "agent");
    recording.after_write(&written).unwrap();
    recording.before_command(&[]).unwrap();
    project.write("old", "agent");
    assert!(project.history.steps().unwrap().is_empty());
    drop(recording);
    project.write("unknown", "anyone's");
    let outcome = project.history.undo(&project.history.steps().unwrap()[0].id).unwrap();
    assert_eq!([project.read("old"), project.read("unknown")], ["old", "anyone's"]);
    assert!(!written[0].exists());
    assert_eq!(outcome.conflicts.len(), 1, "{outcome}");
}

#[test]
fn undo_does_not_follow_a_link_out() {
    let project = Project::new(&[("folder/changed", "old"), ("../outside/changed", "agent")]);
    let step = project.prompt(|| project.write("folder/changed", "agent"));
    fs::remove_dir_all(project.root.join("folder")).unwrap();
    std::os::unix::fs::symlink("../outside", project.root.join("folder")).unwrap();
    assert_eq!(project.history.undo(&step.id).unwrap().conflicts.len(), 1);
    assert_eq!(project.read("../outside/changed"), "agent");
}

#[test]
fn what_is_not_covered_is_never_deleted() {
    let project = Project::new(&[("../download", "the only copy")]);
    // Undo knows that a file is older than the prompt only by more than a tick of the clock.
    std::thread::sleep(std::time::Duration::from_millis(80));
    let step = project.prompt(|| {
        fs::rename(project.root.join("../download"), project.root.join("moved")).unwrap();
        File::create(project.root.join("large")).unwrap().set_len(omp_undo::MAX_FILE_BYTES + 1).unwrap();
    });
    assert_eq!(step.paths, [project.root.join("moved")]);
    project.history.undo(&step.id).unwrap();
    assert_eq!(project.read("moved"), "the only copy");
    assert!(project.root.join("large").exists());
}

#[test]
fn a_missing_copy_is_a_conflict() {
    let project = Project::new(&[("file", "the old text")]);
    let step = project.prompt(|| project.write("file", "agent"));
    let diffs = project.history.diff(&step.id).unwrap();
    assert_eq!((diffs[0].before.as_deref(), diffs[0].after.as_deref()), (Some("the old text"), Some("agent")));
    let store = tree(&project.top.path().join("store"));
    let (copy, _) = store.iter().find(|(_, (_, bytes))| bytes.as_slice() == b"the old text").unwrap();
    fs::remove_file(copy).unwrap();
    assert!(project.history.undo(&step.id).unwrap().to_string().contains("missing"));
    assert_eq!(project.read("file"), "agent");
}

#[test]
fn a_workspace_past_the_limits_is_refused() {
    let project = Project::new(&[]);
    for number in 0..33 {
        File::create(project.root.join(format!("{number}"))).unwrap().set_len(omp_undo::MAX_FILE_BYTES).unwrap();
    }
    assert!(project.begin().before_command(&[]).unwrap_err().to_string().contains("512 MiB"));
}

#[test]
fn old_steps_and_their_copies_are_dropped() {
    let project = Project::new(&[]);
    let paths = [project.root.join("file")];
    for number in 0..120 {
        let mut recording = project.begin();
        recording.before_write(&paths).unwrap();
        project.write("file", &format!("version {number}"));
        recording.after_write(&paths).unwrap();
        recording.finish().unwrap();
    }
    let steps = project.history.steps().unwrap();
    assert_eq!(steps.len(), 100);
    assert!(!tree(&project.top.path().join("store")).values().any(|(_, bytes)| bytes.as_slice() == b"version 0"));
    for step in steps.iter().rev() {
        project.history.undo(&step.id).unwrap();
    }
    assert_eq!(project.read("file"), "version 19");
}
