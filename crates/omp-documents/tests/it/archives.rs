use crate::{project, zipped};
use flate2::{Compression, write::GzEncoder};
use std::io::Write;

const FILES: [(&str, &str); 3] = [("top.txt", "x"), ("docs/a.txt", "\u{feff}one\r\ntwo\r\n"), ("docs2/b.bin", "\0")];

fn header(size: u64) -> tar::Header {
    let mut header = tar::Header::new_gnu();
    header.set_size(size);
    header
}

fn gzipped(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[tokio::test]
async fn every_kind_of_archive_is_browsed_alike() {
    let mut builder = tar::Builder::new(Vec::new());
    for (name, content) in FILES {
        builder.append_data(&mut header(content.len() as u64), name, content.as_bytes()).unwrap();
    }
    let (tar, project) = (builder.into_inner().unwrap(), project());
    for (name, bytes) in [("a.ZIP", zipped(&FILES)), ("a.tar.gz", gzipped(&tar)), ("a.tar", tar)] {
        project.put(name, bytes);
        assert!(project.read(name).await.unwrap().ends_with("\ndocs/\ndocs2/\ntop.txt (1 byte)"));
        assert!(project.read(&format!("{name}:docs/")).await.unwrap().ends_with("<name>\na.txt (13 bytes)"));
        assert_eq!(project.read(&format!("{name}:docs/a.txt:1-1")).await.unwrap(), "1:one");
        assert!(project.read(&format!("{name}:docs2/b.bin")).await.unwrap().contains("binary"));
        assert!(project.read(&format!("{name}:doc")).await.unwrap_err().contains("holds no doc"));
    }
}

#[tokio::test]
async fn a_huge_member_is_refused_by_its_header() {
    let (mut header, project) = (header(1 << 32), project());
    header.set_path("huge").unwrap();
    header.set_cksum();
    project.put("a.tgz", gzipped(header.as_bytes()));
    project.put("a.tar", header.as_bytes());
    assert!(project.read("a.tgz").await.unwrap_err().contains("512 MiB"));
    assert!(project.read("a.tar:huge").await.unwrap_err().contains("32 MiB"));
}

#[tokio::test]
async fn a_member_is_written_and_searched_and_the_others_stay() {
    let (project, long) = (project(), format!("{}/é.txt", "deep".repeat(40)));
    for name in ["a.zip", "a.tar", "a.tgz"] {
        for (member, content) in [("top.txt", "old"), (long.as_str(), "kept"), ("./top.txt", "one\nnew\n")] {
            project.write(&format!("{name}:{member}"), content).await.unwrap();
        }
        assert_eq!(project.read(&format!("{name}:{long}")).await.unwrap(), "kept");
        assert!(project.read(name).await.unwrap().ends_with("/\ntop.txt (8 bytes)"), "{name}");
        let search = serde_json::json!({"pattern": "old|new", "path": format!("{name}:top.txt")});
        assert_eq!(project.call("grep", search).await.unwrap(), format!("[{name}:top.txt]\n*2:new"));
        for member in ["../out", &long[..160], "top.txt/x", "top.txt:1-1"] {
            assert!(project.write(&format!("{name}:{member}"), "x").await.is_err(), "{member}");
        }
        let whole = project.call("grep", serde_json::json!({"pattern": "new", "path": name})).await;
        assert!(whole.unwrap_err().contains("name one member"));
    }
    project.put("app.jar", [&b"#!/bin/sh\n"[..], &zipped(&FILES)].concat());
    assert!(project.write("app.jar:top.txt", "x").await.unwrap_err().contains("launcher"));
    project.put("broken.zip", "not a zip");
    assert!(project.write("broken.zip:a", "x").await.is_err() && project.text("broken.zip") == "not a zip");
}
