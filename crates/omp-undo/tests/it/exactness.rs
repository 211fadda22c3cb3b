use crate::Project;
use omp_undo::Recording;
use proptest::{prelude::*, test_runner::RngSeed};
use std::{
    fs::{self, Permissions},
    os::unix::fs::{PermissionsExt, symlink},
    path::Path,
};

const PATHS: [&str; 9] = ["a", "b", "c d", "a/a", "a/b", "b/a", "b/é", "a/a/a", "a/a/b"];

#[derive(Clone, Debug)]
enum Action {
    /// By a file tool, which names the file; all the others stand for commands.
    Edit(Vec<u8>),
    Write(Vec<u8>),
    Remove,
    MakeFolder,
    Link(&'static str),
    MoveTo(&'static str),
    SetMode(u32),
}

type Actions = Vec<(&'static str, Action)>;

fn actions() -> impl Strategy<Value = Actions> {
    let path = || prop::sample::select(PATHS.to_vec());
    let bytes = || prop::collection::vec(prop::sample::select(b"ab\r\n\0\xff".to_vec()), 0..6);
    let action = prop_oneof![
        bytes().prop_map(Action::Edit),
        bytes().prop_map(Action::Write),
        Just(Action::Remove),
        Just(Action::MakeFolder),
        path().prop_map(Action::Link),
        path().prop_map(Action::MoveTo),
        prop::sample::select(vec![0o700u32, 0o755, 0o771]).prop_map(Action::SetMode),
    ];
    prop::collection::vec((path(), action), 1..9)
}

fn remove(path: &Path) -> std::io::Result<()> {
    if path.is_dir() && !path.is_symlink() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
}

/// An action that is not possible just then, such as removing what is not there, does nothing.
fn perform(root: &Path, actions: &Actions, mut recording: Option<&mut Recording>) {
    for (path, action) in actions {
        let path = root.join(path);
        let named = std::slice::from_ref(&path);
        match (&mut recording, action) {
            (Some(recording), Action::Edit(_)) => recording.before_write(named).unwrap(),
            (Some(recording), _) => recording.before_command(&[]).unwrap(),
            (None, _) => {}
        }
        let replacing = || {
            let _ = remove(&path);
            fs::create_dir_all(path.parent().unwrap())
        };
        let _ = match action {
            Action::Edit(bytes) => omp_core::fs::write_atomic(&path, bytes).map_err(std::io::Error::other),
            Action::Write(bytes) => replacing().and_then(|()| fs::write(&path, bytes)),
            Action::Remove => remove(&path),
            Action::MakeFolder => replacing().and_then(|()| fs::create_dir(&path)),
            Action::Link(target) => replacing().and_then(|()| symlink(root.join(target), &path)),
            Action::MoveTo(target) => fs::rename(&path, root.join(target)),
            Action::SetMode(mode) => fs::set_permissions(&path, Permissions::from_mode(*mode)),
        };
        if let (Some(recording), Action::Edit(_)) = (&mut recording, action) {
            recording.after_write(named).unwrap();
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn undo_and_redo_restore_every_state_exactly(
        in_git in any::<bool>(),
        committed in actions(),
        uncommitted in actions(),
        prompts in prop::collection::vec(actions(), 1..4),
    ) {
        let project = Project::new(&[("a/a/a", "one\n"), ("a/b", "two\r\n"), ("c d", "three")]);
        perform(&project.root, &committed, None);
        if in_git {
            project.commit();
        }
        perform(&project.root, &uncommitted, None);
        let mut steps = Vec::new();
        for prompt in &prompts {
            let (before, mut recording) = (project.tree(), project.begin());
            perform(&project.root, prompt, Some(&mut recording));
            match recording.finish().unwrap() {
                Some(step) => steps.push((step.id, before, project.tree())),
                None => prop_assert_eq!(before, project.tree()),
            }
        }
        for (id, before, _) in steps.iter().rev() {
            let outcome = project.history.undo(id).unwrap();
            prop_assert_eq!(&project.tree(), before, "{}", outcome);
        }
        for (id, _, after) in &steps {
            let outcome = project.history.redo(id).unwrap();
            prop_assert_eq!(&project.tree(), after, "{}", outcome);
        }
    }
}
