//! The engine, run as omp runs it.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

fn transcribe(model: &Path, file: &Path) -> Output {
    // Without a PATH there is no ffmpeg.
    Command::new(env!("CARGO_BIN_EXE_omp-stt")).env("PATH", model).arg(model).arg("en").arg(file).output().unwrap()
}

#[test]
fn a_spoken_sentence_is_transcribed() {
    let Some(model) = std::env::var_os("OMP_STT_TEST_MODEL").map(PathBuf::from).filter(|it| it.is_dir()) else {
        return eprintln!("skipped: OMP_STT_TEST_MODEL names no folder with whisper-tiny");
    };
    let folder = tempfile::tempdir().unwrap();
    let (file, sentence) = (folder.path().join("speech.wav"), "please open the file and run the test");
    let spoken = Command::new("espeak-ng").args(["-v", "en-us", "-s", "140", "-w"]).arg(&file).arg(sentence).status();
    assert!(spoken.expect("espeak-ng is installed").success());
    let output = transcribe(&model, &file);
    let heard = String::from_utf8_lossy(&output.stdout).to_lowercase().replace([',', '.'], "");
    // Processors round differently, which may tip one word.
    let missed = sentence.split(' ').filter(|word| !heard.split_whitespace().any(|it| it == *word));
    assert!(missed.count() <= 1, "{output:?}");
}

#[test]
fn what_is_missing_is_named_with_its_fix() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("speech");
    let complaint = || {
        let output = transcribe(folder.path(), &file);
        assert!(!output.status.success());
        String::from_utf8(output.stderr).unwrap()
    };
    assert!(complaint().contains("No such file"));
    std::fs::write(&file, "ID3 and so on").unwrap();
    assert!(complaint().contains("install ffmpeg"));
    let spec =
        hound::WavSpec { channels: 2, sample_rate: 8000, bits_per_sample: 16, sample_format: hound::SampleFormat::Int };
    hound::WavWriter::create(&file, spec).unwrap().finalize().unwrap();
    assert!(complaint().contains("omp setup stt"));
}
