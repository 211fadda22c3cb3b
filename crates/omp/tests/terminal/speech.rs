//! Speech to text, with stand-ins for the hub, the recorder and the engine.

use crate::emulator::{ESC, open, project};
use omp_testkit::{Project, Reply, until};
use serde_json::json;
use std::{fs::Permissions, os::unix::fs::PermissionsExt, path::Path};

const KEY: &str = "\x1bh";
const FOLDER: &str = ".omp/stt/whisper-base";
const WEIGHTS: &str = "/openai/whisper-base/resolve/main/model.safetensors";
/// Like a real one, it finishes its file only when it is interrupted.
const RECORDER: &str = r#"for file; do :; done
trap 'echo spoken words > "$file"; exit 1' INT
echo "$file" > "$HOME/.recording"; mv "$HOME/.recording" "$HOME/recording"
while :; do sleep 0.05; done"#;

fn install(project: &Project, name: &str, script: &str) {
    let path = project.write(project.home.join("bin").join(name), format!("#!/bin/sh\n{script}\n"));
    std::fs::set_permissions(path, Permissions::from_mode(0o755)).unwrap();
}

fn with_stand_ins() -> Project {
    let mut project = project();
    project.set_env("PATH", Some(&format!("{}/bin:{}", project.home.display(), std::env::var("PATH").unwrap())));
    project.set_env("HF_ENDPOINT", Some(&project.model.url()));
    install(&project, "pw-record", RECORDER);
    install(&project, "omp-stt", r#"echo "$(cat "$3") in $2""#);
    for name in ["config.json", "generation_config.json", "vocab.json"] {
        project.model.route(&format!("/openai/whisper-base/resolve/main/{name}"), |_| Reply::json(json!({})));
    }
    project.model.route(WEIGHTS, |_| Reply::status(302, "").header("location", "/store"));
    project.model.route("/store", |_| Reply::raw(["first half, ", "second half"]));
    project
}

/// Waits until the recorder listens, and returns the file that it was given.
fn recording(project: &Project) -> String {
    let note = project.home.join("recording");
    let file = until("the recorder", || std::fs::read_to_string(&note).ok());
    std::fs::remove_file(note).unwrap();
    file.trim().to_owned()
}

#[test]
fn setup_fetches_the_model_once_and_keeps_no_half_file() {
    let project = with_stand_ins();
    let checked = project.try_run(&["setup", "stt", "--check"]);
    assert!(checked.code == Some(1) && checked.stderr.contains("Run `omp setup stt`"), "{}", checked.stderr);
    assert!(project.model.requests_to(WEIGHTS).is_empty());

    let weights = project.home.join(FOLDER).join("model.safetensors");
    project.model.route("/store", |_| Reply::raw(["first half, ", "second half"]).cut_after("first half"));
    assert!(project.try_run(&["setup", "stt"]).stderr.contains("Cannot download model.safetensors"));
    assert!(!weights.exists());

    project.model.route("/store", |_| Reply::raw(["first half, ", "second half"]));
    assert!(project.run(&["setup", "stt"]).stderr.contains("model.safetensors"));
    assert_eq!(project.read(weights), "first half, second half");
    assert!(project.run(&["setup", "stt"]).stdout.contains("bin/pw-record"));
    assert_eq!(project.model.requests_to(WEIGHTS).len(), 2);
}

#[test]
fn a_file_is_transcribed_as_the_settings_say() {
    let project = with_stand_ins();
    project.run(&["setup", "stt"]);
    project.write("note.wav", "a note");
    project.configure(json!({"stt": {"language": "de"}}));
    assert_eq!(project.run(&["transcribe", "note.wav"]).stdout, "a note in de\n");
    project.configure(json!({"stt": {"modelName": "parakeet"}}));
    assert!(project.try_run(&["transcribe", "note.wav"]).stderr.contains("tiny, base, small"));
}

#[test]
fn the_key_records_and_inserts_the_transcript_and_escape_discards() {
    let project = with_stand_ins();
    let terminal = open(&project, &[]);
    terminal.press(KEY);
    terminal.wait("omp setup stt");
    project.run(&["setup", "stt"]);

    terminal.press(KEY);
    let discarded = recording(&project);
    terminal.press("typed");
    terminal.until(|shown| shown.contains("Recording") && shown.contains("❯ typed"));
    terminal.press(ESC);
    terminal.until(|shown| !shown.contains("Recording"));
    assert!(!Path::new(&discarded).parent().unwrap().exists());

    terminal.press(KEY);
    recording(&project);
    terminal.press(KEY);
    terminal.wait("❯ typed spoken words in en");

    install(&project, "pw-record", "echo no microphone >&2; exit 1");
    terminal.press(KEY);
    terminal.until(|shown| shown.split_whitespace().any(|word| word == "microphone"));
}
