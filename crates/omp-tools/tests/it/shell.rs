use crate::bench::Bench;
use omp_core::message::text_of;
use serde_json::json;
use tokio_util::sync::CancellationToken;

#[tokio::test]
async fn streams_are_merged_and_a_failure_is_an_error() {
    let command = r"cat; echo $OMP_MODEL; printf '1%%\r\033[1mdone\033[0m\tok\r\n' >&2; exit 3";
    let result = Bench::new().call("bash", json!({"cmd": command, "env": {"OMP_MODEL": "other"}})).await;
    assert_eq!(result.unwrap_err(), "the-model\ndone\tok\n\nCommand exited with code 3");
}

#[tokio::test]
async fn the_users_commands_get_no_session_variables_and_may_be_long() {
    let (bench, cancel) = (Bench::new(), CancellationToken::new());
    let command = format!("# {}\necho \"<$OMP_MODEL>\"", "x".repeat(200_000));
    let shell = bench.toolbox.shell();
    let run = shell.run_for_user(&command, &cancel, &|_: &str| {}).await.unwrap();
    assert_eq!((run.output.as_str(), run.exit_code), ("<>", Some(0)));
}

#[tokio::test]
async fn long_output_goes_to_an_artifact() {
    let bench = Bench::new();
    let cut = bench.call("bash", json!({"command": "seq 100000"})).await.unwrap();
    assert!(cut.len() < 6000 && cut.ends_with("100000") && cut.contains("artifact://0"));
    assert_eq!(bench.read("artifact://0:50000-50000").await, "50000:50000");
}

#[tokio::test]
async fn a_timeout_stops_the_command() {
    let result = Bench::new().call("bash", json!({"command": "sleep 500", "timeout": "1"})).await;
    assert!(result.unwrap_err().contains("timed out"));
}

#[tokio::test]
async fn survivors_are_tracked_and_background_jobs_report() {
    let bench = Bench::new();
    let result = bench.call("bash", json!({"command": "sleep 500 & echo back"})).await.unwrap();
    assert!(result.starts_with("back") && result.contains("job 1"), "{result}");
    assert!(bench.call("jobs", json!({"op": "kill", "id": 1})).await.unwrap().contains("has ended"));
    bench.call("bash", json!({"command": "echo $((6*7))", "async": true})).await.unwrap();
    bench.host.has_told.notified().await;
    assert!(text_of(bench.host.told.lock()[0].content()).contains("code 0\n42"));
}
