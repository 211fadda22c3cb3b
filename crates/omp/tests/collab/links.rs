//! Who gets in, and what they see.

use crate::{command, converse, guest::Link, project, share, start, submit};
use omp_testkit::{Reply, until};
use serde_json::json;
use std::net::TcpStream;

#[test]
fn a_view_link_sees_the_past_and_the_present_and_changes_nothing() {
    let project = project();
    project.model.script([Reply::say("First answer"), Reply::say("Second answer")]);
    let mut host = start(&project);
    converse(&mut host, "one");
    let view = share(&mut host, "/collab view");
    let mut guest = view.join();
    assert_eq!(guest.expect_type("hello")["access"], "view");
    guest.expect_message("First answer");

    assert_eq!(view.prompt("from a viewer"), 403);
    assert_eq!(view.act(json!({ "type": "interrupt" })), 403);
    let full = share(&mut host, "/collab");
    converse(&mut host, &format!("the link is {}", full.url()));
    guest.expect_message("Second answer");
    assert!(guest.has_seen("the link is") && !guest.has_seen(&full.key));
    assert!(!project.model.last().text().contains("from a viewer"));
    assert!(command(&mut host, "/collab status").contains("View-only link: 1 guest"));
}

#[test]
fn wrong_keys_names_origins_and_bodies_are_refused() {
    let project = project();
    let mut host = start(&project);
    let link = share(&mut host, "/collab");
    assert!(link.address.starts_with("127.0.0.1:"));
    for key in ["", "0123456789abcdef0123456789abcdef", &link.key[1..]] {
        let wrong = Link { key: key.to_owned(), ..link.clone() };
        assert_eq!((wrong.join().status, wrong.prompt("hello")), (401, 401));
    }
    let status = |site: &str| link.request("GET /events", site, "").status;
    assert_eq!(status("Host: localhost:9000\r\nOrigin: http://localhost:9000\r\n"), 200);
    assert_eq!(status("Host: other.example\r\n"), 403);
    assert_eq!(status("Host: localhost:9000\r\nOrigin: http://localhost:9001\r\n"), 403);
    assert_eq!(status("Host: localhost:9000\r\nOrigin: null\r\n"), 403);
    assert_eq!(link.act(json!({ "type": "bash", "command": "true" })), 400);
    assert_eq!(link.prompt("  "), 409);
}

#[test]
fn revoking_ends_one_kind_of_link_and_stopping_closes_the_port() {
    let project = project();
    let mut host = start(&project);
    let (full, view) = (share(&mut host, "/collab"), share(&mut host, "/collab view"));
    let (mut driver, mut viewer) = (full.join(), view.join());
    command(&mut host, "/collab revoke full");
    assert_eq!(driver.expect_type("end")["reason"], "The host has revoked this link.");
    assert_eq!((full.join().status, full.prompt("hello"), view.join().status), (401, 401, 200));
    assert_ne!(share(&mut host, "/collab").key, full.key);

    command(&mut host, "/collab stop");
    assert_eq!(viewer.expect_type("end")["reason"], "The host has stopped sharing.");
    until("the port to close", || TcpStream::connect(&view.address).err());
}

#[test]
fn a_secret_is_masked_also_when_it_streams_in_pieces() {
    let secret = "Zq81hT7wPx04LmVb92Kd";
    let mut project = project();
    project.set_env("DEPLOY_TOKEN", Some(secret));
    project.model.script([Reply::say(format!("Use {secret} here.\nDone")).thinking(secret).chunk(3)]);
    let mut host = start(&project);
    let mut guest = share(&mut host, "/collab view").join();
    converse(&mut host, "go");
    guest.expect_type("settled");
    let streamed: String = guest.seen.iter().filter_map(|frame| frame["text"].as_str()).collect();
    assert!(streamed.contains("Use __SECRET_") && !streamed.contains(secret), "{streamed}");
    assert!(!guest.has_seen(secret));
}

#[test]
fn a_guest_who_comes_in_during_a_reply_gets_its_start() {
    let project = project();
    project.model.script([Reply::say("Line one\nand more to come").chunk(9).stall_after("Line one")]);
    let mut host = start(&project);
    let link = share(&mut host, "/collab view");
    let mut early = link.join();
    submit(&mut host, "go");
    early.expect_type("delta");
    assert_eq!(link.join().expect_type("delta")["text"], "Line one\n");
}

#[test]
fn guests_follow_to_a_new_conversation_but_not_to_an_earlier_one() {
    let project = project();
    project.model.script([Reply::say("Private answer")]);
    project.run(&["-p", "private"]);
    let earlier = project.sessions().remove(0);
    project.model.script([Reply::say("Shared answer")]);
    let mut host = start(&project);
    let mut guest = share(&mut host, "/collab view").join();
    converse(&mut host, "go");
    guest.expect_message("Shared answer");
    host.send(json!({ "type": "new_session" }));
    assert_eq!(guest.expect_type("reset")["count"], 0);
    host.send(json!({ "type": "switch_session", "sessionPath": earlier }));
    guest.expect_type("end");
    assert!(!guest.has_seen("Private answer"));
}
