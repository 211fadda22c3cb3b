use crate::{assert_has, assert_lacks, project};
use omp_testkit::Reply;

#[test]
fn only_what_is_staged_is_shown_and_committed() {
    let project = project();
    project.write("big.lock", "filler\n".repeat(100_000));
    project.shell("echo STAGED > small; echo LOOSE > other; git add big.lock small");
    project.model.otherwise(|_| Reply::say("```text\nAdd $(small)\n\n#12 asked for it.\n```"));
    assert_has(&project.run(&["commit", "--dry-run", "--context", "REASON"]).stdout, &["Add $(small)"]);
    let asked = project.model.last().user();
    assert_has(&asked, &["+STAGED", "REASON", "bytes left out"]);
    assert_lacks(&asked, &["LOOSE"]);
    assert_eq!(project.shell("git rev-list --all --count").trim(), "0");

    project.run(&["commit"]);
    assert_eq!(project.shell("git log --format=%B").trim(), "Add $(small)\n\n#12 asked for it.");
    assert_eq!(project.shell("git status --short").trim(), "?? other");
}

#[test]
fn with_nothing_staged_no_model_is_asked() {
    let project = project();
    assert_has(&project.try_run(&["commit"]).stderr, &["Nothing is staged"]);
    assert!(project.model.requests().is_empty());
}

#[test]
fn a_hook_that_refuses_leaves_the_message_on_the_screen() {
    let project = project();
    project.shell(
        "touch a; git add a; printf '#!/bin/sh\\nexit 1' > .git/hooks/pre-commit; chmod +x .git/hooks/pre-commit",
    );
    project.model.script([Reply::say("Add a")]);
    let finished = project.try_run(&["commit"]);
    assert_eq!((finished.code, finished.stdout.trim()), (Some(1), "Add a"));
}
