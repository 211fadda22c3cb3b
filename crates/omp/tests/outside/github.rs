//! The real `gh` speaks plain HTTP to the host `github.localhost`, and the project's server is its proxy.
//! Git's "ssh" runs the remote command in a local folder of bare repositories.

use crate::{assert_has, assert_lacks, project, serve};
use omp_testkit::{Project, Reply, Request};
use serde_json::{Value, json};

const API: &str = "http://api.github.localhost";
const SET_UP: &str = r#"
git init -q --bare ~/remotes/acme/app.git
git init -q --bare ~/remotes/guest/app.git
git config --global core.sshCommand 'cd ~/remotes && sh -c "$2" #'
git config --global ssh.variant simple
git remote add origin git@github.localhost:acme/app.git
git commit -q --allow-empty -m Start
git push -q -u origin main
git switch -q -c fix
git commit -q --allow-empty -m 'Fix the login' -m 'It looped.'
"#;

fn repository() -> Project {
    let mut project = project();
    let proxy = project.model.url();
    for (name, value) in
        [("GH_HOST", "github.localhost"), ("GH_TOKEN", "stand-in"), ("HTTP_PROXY", &proxy), ("HTTPS_PROXY", &proxy)]
    {
        project.set_env(name, Some(value));
    }
    project.shell(SET_UP);
    project
}

/// Answers a path below the repository.
fn answer(project: &Project, path: &str, body: Value) {
    project.model.route(&format!("{API}/repos/acme/app{path}"), move |_| Reply::json(body.clone()));
}

fn github(project: &Project, calls: impl IntoIterator<Item = Value>) -> Vec<String> {
    project.results_of(&[], calls.into_iter().map(|call| Reply::call("github", call)))
}

/// A pull request from the branch `fix` of a fork.
fn offer_pull_request(project: &Project) {
    project.shell(
        "git push -q origin fix:refs/pull/1234/head; git push -q ~/remotes/guest/app.git fix; git switch -q main",
    );
    let fork = json!({ "full_name": "guest/app", "ssh_url": "git@github.localhost:guest/app.git" });
    let head = json!({ "ref": "fix", "sha": project.shell("git rev-parse fix").trim(), "repo": fork });
    let pull = json!({
        "number": 1234, "title": "Fix the login", "state": "open", "body": "It looped.", "user": { "login": "guest" },
        "html_url": "http://github.localhost/acme/app/pull/1234", "labels": [{ "name": "bug" }],
        "head": head, "base": { "ref": "main", "repo": { "full_name": "acme/app" } },
    });
    answer(project, "/pulls/1234", pull);
}

fn graphql(request: &Request) -> Reply {
    let asks = |name: &str| request.body["query"].as_str().unwrap().contains(name);
    let repository = json!({
        "id": "R", "name": "app", "owner": { "login": "acme" }, "viewerPermission": "WRITE", "defaultBranchRef": { "name": "main" },
    });
    let data = if asks("RepositoryInfo") {
        json!({ "repository": repository })
    } else if asks("RepositoryNetwork") {
        json!({ "viewer": { "login": "me" }, "repo_000": repository })
    } else if asks("PullRequestForBranch") {
        json!({ "repository": { "pullRequests": { "nodes": [] } } })
    } else if asks("RepositoryResolveMetadataIDs") {
        json!({
            "u000": { "id": "USER", "login": "octocat" },
            "repository": { "l000": { "id": "LABEL", "name": "bug" } },
            "organization": { "t000": { "id": "TEAM", "slug": "team-auth" } },
        })
    } else if asks("createPullRequest") {
        json!({ "createPullRequest": { "pullRequest": { "id": "P", "url": "http://github.localhost/acme/app/pull/7" } } })
    } else {
        json!({})
    };
    Reply::json(json!({ "data": data }))
}

/// Creates a pull request, and returns everything that `gh` sent.
fn create(call: Value) -> String {
    let (project, endpoint) = (repository(), format!("{API}/graphql"));
    project.model.route(&endpoint, graphql);
    assert_has(&github(&project, [call])[0], &["Pushed fix to origin", "/pull/7"]);
    assert_eq!(project.shell("git -C ~/remotes/acme/app.git rev-parse fix"), project.shell("git rev-parse fix"));
    project.model.requests_to(&endpoint).into_iter().map(|request| request.raw).collect()
}

#[test]
fn a_pull_request_is_opened_with_its_details() {
    if omp_testkit::lacks("gh") {
        return;
    }
    let sent = create(json!({
        "op": "pr_create", "title": "--Fix $(login)", "body": "Resolves #1198.", "base": "main",
        "reviewer": ["octocat", "myorg/team-auth"], "label": ["bug"],
    }));
    assert_has(
        &sent,
        &[r#""title":"--Fix $(login)""#, "Resolves #1198.", r#"["USER"]"#, r#"["TEAM"]"#, r#"["LABEL"]"#],
    );
}

#[test]
fn a_draft_is_filled_from_the_commits() {
    if omp_testkit::lacks("gh") {
        return;
    }
    let sent = create(json!({ "op": "pr_create", "fill": true, "draft": true }));
    assert_has(&sent, &[r#""title":"Fix the login""#, "It looped.", r#""draft":true"#]);
}

#[test]
fn a_checkout_gets_a_worktree_and_its_commits_go_back_to_the_fork() {
    if omp_testkit::lacks("gh") {
        return;
    }
    let project = repository();
    offer_pull_request(&project);
    let check_out = json!({ "op": "pr_checkout", "pr": 1234 });
    let results = github(&project, [json!({ "op": "pr_push" }), check_out.clone()]);
    assert_has(&results[0], &["No pull request is checked out"]);
    let worktree = results[1].lines().find_map(|line| line.strip_prefix("Worktree: ")).expect(&results[1]);
    project.shell(&format!("git -C '{worktree}' commit -q --allow-empty -m Mine"));
    let in_fork = || project.shell("git -C ~/remotes/guest/app.git log -1 --format=%s fix");

    github(&project, [check_out, json!({ "op": "pr_push" })]);
    assert_eq!(in_fork(), "Mine\n");
    assert_eq!(project.shell("git branch --show-current"), "main\n");

    project.shell(&format!("git -C '{worktree}' commit -q --amend --allow-empty -m Better"));
    let leased = json!({ "op": "pr_push", "forceWithLease": true });
    assert_has(&github(&project, [json!({ "op": "pr_push" }), leased.clone()])[0], &["The push failed"]);
    assert_eq!(in_fork(), "Better\n");

    project.shell("git commit -q --allow-empty -m Theirs; git push -qf ~/remotes/guest/app.git main:fix");
    assert_has(&github(&project, [leased])[0], &["The push failed"]);
    assert_eq!(in_fork(), "Theirs\n");
}

#[test]
fn pull_requests_diffs_and_issues_are_read() {
    if omp_testkit::lacks("gh") {
        return;
    }
    let project = repository();
    offer_pull_request(&project);
    let file = |name: &str| json!({ "filename": name, "status": "modified", "patch": format!("@@ -1 +1 @@\n-old\n+new {name}") });
    answer(&project, "/pulls/1234/files", json!([file("a.rs"), file("b.rs")]));
    answer(&project, "/pulls/1234/reviews", json!([{ "state": "APPROVED", "user": { "login": "boss" } }]));
    answer(&project, "/pulls/1234/comments", json!([{ "path": "a.rs", "line": 1, "body": "Why?" }]));
    answer(&project, "/issues/1234/comments", json!([{ "body": "Thanks" }]));
    answer(&project, "/issues/5", json!({ "number": 5, "title": "It loops", "body": "Always" }));
    answer(&project, "/issues/5/comments", json!([{ "body": "Here too" }]));
    let read = |url: &str| {
        let finished = project.try_run(&["read", url]);
        finished.stdout + &finished.stderr
    };
    assert_has(&read("pr://1234"), &["Fix the login", "Labels: bug", "2. b.rs", "APPROVED", "on a.rs:1", "Thanks"]);
    assert_has(&read("pr://1234/diff"), &["1. a.rs", "+new a.rs", "+new b.rs"]);
    let second = read("pr://acme/app/1234/diff/2");
    assert_has(&second, &["+++ b/b.rs"]);
    assert_lacks(&second, &["a.rs"]);
    assert_has(&read("pr://1234/diff/3"), &["from 1 to 2"]);
    assert_has(&read("issue://5"), &["It loops", "Always", "Here too"]);
    assert_lacks(&read("issue://5?comments=0"), &["Here too"]);
    assert_has(&read("issue://6"), &["404"]);
    assert_has(&read("issue://other.localhost/acme/app/5"), &["no login at other.localhost"]);
}

#[test]
fn a_repository_is_viewed_and_searched() {
    if omp_testkit::lacks("gh") {
        return;
    }
    let project = repository();
    answer(&project, "", json!({ "full_name": "acme/app", "default_branch": "main" }));
    serve(&project, &format!("{API}/repos/acme/app/readme"), "text/plain", "Welcome");
    serve(&project, &format!("{API}/repos/acme/app/contents/docs/a%20b.md"), "text/plain", "Inside");
    let found = json!({ "total_count": 9, "items": [{ "number": 5, "state": "open", "title": "It loops" }] });
    project.model.route(&format!("{API}/search/issues"), move |_| Reply::json(found.clone()));
    let results = github(
        &project,
        [
            json!({ "op": "repo_view" }),
            json!({ "op": "file_read", "path": "docs/a b.md" }),
            json!({ "op": "search_issues", "query": "loops", "since": "2026-05-14" }),
            json!({ "op": "search_prs", "query": "org:acme", "until": "2mo" }),
        ],
    );
    assert_has(&results[0], &["Default branch: main", "Welcome"]);
    assert_eq!(results[1], "Inside");
    assert_has(&results[2], &["1 of 9 for `loops created:2026-05-14..* repo:acme/app is:issue`", "#5 [open] It loops"]);
    assert_has(&results[3], &["`org:acme created:*..20", "Z is:pr`"]);
}

#[test]
fn a_run_is_watched_until_it_fails() {
    if omp_testkit::lacks("gh") {
        return;
    }
    let project = repository();
    let polls = std::sync::atomic::AtomicUsize::new(0);
    project.model.route(&format!("{API}/repos/acme/app/actions/runs"), move |_| {
        let run = match polls.fetch_add(1, std::sync::atomic::Ordering::Relaxed) {
            0 => json!({ "id": 3, "name": "CI", "status": "in_progress" }),
            _ => json!({ "id": 3, "name": "CI", "status": "completed", "conclusion": "failure" }),
        };
        Reply::json(json!({ "workflow_runs": [run] }))
    });
    let job = json!({ "id": 4, "name": "test", "status": "completed", "conclusion": "failure" });
    answer(&project, "/actions/runs/3/jobs", json!({ "jobs": [job] }));
    let log = ["Setting up", "1 test failed", "##[error]Exit 1", "Cleaning up"]
        .map(|line| format!("2026-05-14T10:00:00Z {line}\n"));
    serve(&project, &format!("{API}/repos/acme/app/actions/jobs/4/logs"), "text/plain", log.concat());
    let results = github(&project, [json!({ "op": "run_watch", "tail": 2 })]);
    assert_has(&results[0], &["CI: failure", "test: failure", "1 test failed\n##[error]Exit 1"]);
    assert_lacks(&results[0], &["Setting up", "Cleaning up"]);
}

#[test]
fn without_gh_the_error_says_how_to_get_it() {
    let mut project = project();
    project.set_env("PATH", Some("/nonexistent"));
    assert_has(&project.try_run(&["read", "pr://1"]).stderr, &["cli.github.com"]);
}
