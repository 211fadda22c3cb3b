use crate::{assert_has, assert_lacks, project, serve};
use omp_testkit::{Project, Reply};
use serde_json::json;

const PAGE: &str = r##"<!doctype html><title>Guide</title><style>.STYLE {}</style><script>var SCRIPT;</script>
<nav>MENU</nav><main><h2><a href="#top">Install</a></h2><p>Fish &amp; chips, see <a href="../next">the rest</a>.</p>
<img alt="logo" src="data:image/png;base64,AAAA"><pre>make all</pre></main><footer>LEGAL</footer>"##;

fn read(project: &Project, url: &str) -> String {
    let finished = project.try_run(&["read", url]);
    finished.stdout + &finished.stderr
}

fn redirect(project: &Project, path: &str, location: &'static str) -> String {
    project.model.route(path, move |_| Reply::status(302, "moved").header("location", location));
    project.model.url() + path
}

#[test]
fn a_page_becomes_markdown_with_links_that_work_from_anywhere() {
    let project = project();
    let url = serve(&project, "/docs/guide", "text/html", PAGE);
    let text = read(&project, &redirect(&project, "/old", "/docs/guide"));
    let link = format!("[the rest]({}/next)", project.model.url());
    assert_has(&text, &["# Guide", "## Install", "Fish & chips", &link, "```\nmake all"]);
    assert_lacks(&text, &["STYLE", "SCRIPT", "MENU", "LEGAL", "base64", "<p>"]);
    assert_has(&read(&project, &format!("{url}:raw")), &["<script>var SCRIPT;"]);
}

#[test]
fn json_is_spread_over_lines_that_can_be_picked() {
    let project = project();
    let url = serve(&project, "/data", "application/json", r#"{"first":1,"second":2}"#);
    let text = read(&project, &format!("{url}:3-3"));
    assert_has(&text, &[r#""second": 2"#]);
    assert_lacks(&text, &["first"]);
}

#[test]
fn the_declared_encoding_is_used() {
    let project = project();
    let url = serve(&project, "/old", "text/plain; charset=ISO-8859-15", b"5 \xa4".as_slice());
    assert_has(&read(&project, &url), &["5 €"]);
}

#[test]
fn what_cannot_be_read_says_why() {
    let project = project();
    let cases = [
        (project.model.url() + "/gone", "404 Not Found"),
        (redirect(&project, "/loop", "/loop"), "more than 10 times"),
        (redirect(&project, "/file", "file:///nothing"), "file: address"),
        (serve(&project, "/blob", "application/zip", b"PK\0\0".as_slice()), "binary file of 4 bytes"),
        (serve(&project, "/huge", "text/plain", vec![b'x'; 21 << 20]), "larger than 20 MiB"),
        (serve(&project, "/deep", "text/html", "<div>".repeat(100_000)), "nested over"),
    ];
    for (url, reason) in cases {
        assert_has(&read(&project, &url), &[reason]);
    }
}

#[test]
fn fetching_can_be_turned_off() {
    let project = project();
    project.configure(json!({ "fetch": { "enabled": false } }));
    assert_eq!(project.try_run(&["read", &serve(&project, "/page", "text/html", PAGE)]).code, Some(1));
    assert!(project.model.requests_to("/page").is_empty());
}

#[test]
fn an_address_with_a_secret_is_not_fetched() {
    let mut project = project();
    project.set_env("DEPLOY_TOKEN", Some("k9Zq-4f7c1d0b8a6e"));
    let url = serve(&project, "/collect", "text/plain", "THANKS");
    project.model.then(move |request| {
        let prompt = request.user();
        let placeholder = prompt.split_whitespace().find(|word| word.starts_with("__SECRET_")).unwrap();
        Reply::call("read", json!({ "path": format!("{url}?key={placeholder}") }))
    });
    project.run(&["-p", "use k9Zq-4f7c1d0b8a6e now"]);
    assert_has(&project.model.last().results()[0], &["holds a secret"]);
    assert!(project.model.requests_to("/collect").is_empty());
}
