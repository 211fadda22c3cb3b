//! The web, the browser and GitHub, against servers on loopback. They need `chromium` and `gh` on PATH.

mod browser;
mod commit;
mod github;
mod pages;
mod search;

use omp_testkit::{Project, Reply};

fn project() -> Project {
    Project::new(env!("CARGO_BIN_EXE_omp"))
}

/// Makes the project's server answer `path` with `body`, and returns the URL.
fn serve(project: &Project, path: &str, content_type: &str, body: impl Into<Vec<u8>>) -> String {
    let reply = Reply::raw([body.into()]).header("content-type", content_type);
    project.model.route(path, move |_| reply.clone());
    project.model.url() + path
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "no `{part}` in:\n{text}");
    }
}

#[track_caller]
fn assert_lacks(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(!text.contains(part), "`{part}` in:\n{text}");
    }
}
