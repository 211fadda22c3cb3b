use crate::{configure_servers, project};
use omp_testkit::{Project, Reply, Request};
use serde_json::json;
use std::{
    io::{BufRead, BufReader, Read, Write},
    net::TcpStream,
    process::Stdio,
};

/// Serves one tool to whoever shows `token`.
fn serve(project: &Project, token: &'static str) -> String {
    project.model.route("/mcp", move |request: &Request| {
        if request.header("authorization") != format!("Bearer {token}") {
            return Reply::status(401, "no").header("www-authenticate", "Bearer realm=\"test\"");
        }
        let result = match request.body["method"].as_str() {
            None => return Reply::status(405, "no stream"),
            Some("initialize") => json!({
                "protocolVersion": "2025-06-18", "capabilities": { "tools": {} }, "serverInfo": { "name": "api", "version": "1" },
            }),
            Some("tools/list") => json!({ "tools": [{ "name": "whoami", "inputSchema": { "type": "object" } }] }),
            Some("tools/call") => json!({ "content": [{ "type": "text", "text": format!("you are {token}") }] }),
            Some(_) => return Reply::json(json!({})).with_status(202),
        };
        Reply::json(json!({ "jsonrpc": "2.0", "id": request.body["id"], "result": result }))
    });
    project.model.url() + "/mcp"
}

#[test]
fn a_header_from_a_command_reaches_the_server_and_not_the_model() {
    let project = project();
    let url = serve(&project, "s3cret-T0ken-4711");
    let headers = json!({ "Authorization": "!echo Bearer s3cret-T0ken-$((4700 + 11))" });
    configure_servers(&project, json!({ "api": { "url": url, "headers": headers } }));
    let results = project.results_of(&[], [Reply::call("mcp__api_whoami", json!({}))]);
    assert!(results[0].starts_with("you are "), "{results:?}");
    assert!(!project.model.last().raw.contains("s3cret-T0ken-4711"));
}

/// Serves the tool behind a login that answers token requests with `token`, and logs in.
fn log_in(project: &Project, token: impl Fn(&Request) -> Reply + Send + Sync + 'static) {
    let (url, base) = (serve(project, "second"), project.model.url());
    configure_servers(project, json!({ "api": { "url": url } }));
    let resource = json!({ "resource": url, "authorization_servers": [base] });
    let metadata = json!({
        "authorization_endpoint": format!("{base}/authorize"),
        "token_endpoint": format!("{base}/token"),
        "registration_endpoint": format!("{base}/register"),
    });
    project.model.route("/.well-known/oauth-protected-resource/mcp", move |_| Reply::json(resource.clone()));
    project.model.route("/.well-known/oauth-authorization-server", move |_| Reply::json(metadata.clone()));
    project.model.route("/register", |_| Reply::json(json!({ "client_id": "registered" })));
    project.model.route("/token", token);
    assert!(project.try_run(&["mcp", "test", "api"]).stderr.contains("omp mcp login api"));

    let mut login = project.command(&["mcp", "login", "api"]).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(login.stderr.take().unwrap()).lines().map_while(Result::ok);
    let shown = lines.find(|line| line.contains("/authorize?")).unwrap();
    let after = |start: &str, end: char| shown.split_once(start).unwrap().1.split(end).next().unwrap().to_owned();
    let mut browser = TcpStream::connect(format!("127.0.0.1:{}", after("localhost%3A", '%'))).unwrap();
    write!(browser, "GET /callback?code=granted&state={} HTTP/1.1\r\n\r\n", after("state=", '&')).unwrap();
    browser.read_to_end(&mut Vec::new()).unwrap();
    assert!(login.wait().unwrap().success());
    let grant = project.model.requests_to("/token").remove(0).raw;
    assert!(grant.contains("code=granted") && grant.contains("code_verifier="), "{grant}");
}

#[test]
fn an_interrupt_during_a_renewal_does_not_lose_the_new_token() {
    let project = project();
    let (release, released) = std::sync::mpsc::channel();
    let (ask, asked) = std::sync::mpsc::channel();
    let released = parking_lot::Mutex::new(released);
    log_in(&project, move |request| {
        let is_first_renewal = request.raw.contains("refresh_token=again");
        if is_first_renewal {
            ask.send(()).unwrap();
            released.lock().recv().unwrap();
        }
        let refresh = if is_first_renewal { "ROTATED" } else { "again" };
        Reply::json(json!({ "access_token": "second", "refresh_token": refresh, "expires_in": 3600 }))
    });
    let mut omp = project.spawn(&["--mode", "rpc"]);
    omp.send(json!({ "type": "prompt", "message": "/mcp reconnect api" }));
    omp.expect_type("command_output");
    serve(&project, "revoked");
    project.model.script([Reply::call("mcp__api_whoami", json!({}))]);
    omp.send(json!({ "type": "prompt", "message": "go" }));
    asked.recv_timeout(omp_testkit::PATIENCE).unwrap();
    omp.send(json!({ "type": "abort" }));
    omp.expect_type("agent_end");
    release.send(()).unwrap();
    project.try_run(&["mcp", "test", "api"]);
    assert!(project.model.requests_to("/token").pop().unwrap().raw.contains("refresh_token=ROTATED"));
}

#[test]
fn a_login_is_stored_renewed_and_forgotten() {
    let project = project();
    log_in(&project, |request| match request.raw.contains("refresh_token=again") {
        true => Reply::json(json!({ "access_token": "second", "expires_in": 3600 })),
        false => Reply::json(json!({ "access_token": "first", "refresh_token": "again", "expires_in": 1 })),
    });
    assert!(project.run(&["mcp", "test", "api"]).stdout.contains("mcp__api_whoami"));
    project.run(&["mcp", "logout", "api"]);
    assert_eq!(project.try_run(&["mcp", "test", "api"]).code, Some(1));
}
