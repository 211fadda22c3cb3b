use crate::bench::Bench;
use omp_core::{Content, model::ModelFacts, tool::Exposure};
use serde_json::json;

#[test]
fn the_direct_definitions_are_small() {
    let tools = Bench::new().toolbox.tools();
    let direct = tools.iter().filter(|tool| tool.exposure() == Exposure::Direct);
    let specs: Vec<_> = direct.map(|tool| tool.spec(&ModelFacts::default())).collect();
    let bytes = serde_json::to_string(&specs).unwrap().len();
    assert!(specs.len() == 7 && bytes <= 4300, "{bytes}");
}

#[tokio::test]
async fn read_fits_a_small_window_and_says_how_to_go_on() {
    let bench = Bench::new();
    bench.put("log", "a line of the log\n".repeat(300_000) + "last");
    let start = bench.read("log").await;
    assert!(start.len() < 6000 && start.contains("; read log:"), "{start}");
    assert_eq!(bench.read("log:1+1,300001:raw").await, "a line of the log\n…\nlast");
    bench.put("one", "한".repeat(3000) + "END");
    let first = bench.read("one").await;
    let next = first.rsplit_once("; read ").unwrap().1.split(' ').next().unwrap();
    let second = bench.read(next).await;
    assert!(second.ends_with("END") && first.matches('한').count() + second.matches('한').count() == 3000);
}

#[tokio::test]
async fn write_refuses_what_read_displayed_and_serves_the_scratch_folder() {
    let bench = Bench::new();
    bench.put("a", "line\n".repeat(900));
    for shown in [bench.read("a").await, bench.read("a:raw").await] {
        assert!(bench.call("write", json!({"path": "a", "content": shown})).await.is_err());
    }
    bench.call("write", json!({"path": "local://plan.md", "content": "step\n"})).await.unwrap();
    assert_eq!(bench.read("local://plan.md:raw").await, "step");
    assert!(bench.call("write", json!({"path": "local://../out", "content": ""})).await.is_err());
}

#[tokio::test]
async fn searches_skip_ignored_files_and_take_the_patterns_that_models_write() {
    let bench = Bench::new();
    bench.put(".gitignore", "out/\n");
    bench.put("out/b.txt", "price: 42\n");
    bench.put("src/a.txt", "call(foo)\r\nprice: 42\r\nend\r\n");
    let header = bench.header("src/a.txt").await;
    for pattern in [r"\d+$", r"(?<=price: )\d+", r"42\nend", "price: 42|call(foo"] {
        let hits = bench.call("grep", json!({"pattern": pattern})).await.unwrap();
        assert!(hits.starts_with(&header) && hits.contains("*2:price: 42"), "{pattern}: {hits}");
    }
    assert_eq!(bench.call("glob", json!({"path": "*.txt"})).await.unwrap(), "src/a.txt");
    let all = bench.call("glob", json!({"pattern": "**/*.txt", "gitignore": "false"})).await;
    assert_eq!(all.unwrap(), "out/b.txt\nsrc/a.txt");
}

#[tokio::test]
async fn todo_moves_on_to_the_next_task() {
    let bench = Bench::new();
    bench.call("todo", json!({"op": "init", "items": ["a", "b"]})).await.unwrap();
    assert!(bench.call("todo", json!({"op": "done", "task": "c"})).await.is_err());
    assert_eq!(bench.call("todo", json!({"op": "done", "task": "a"})).await.unwrap(), "# Tasks\n- [x] a\n- [/] b");
}

#[test]
fn a_wide_image_is_shrunk_and_a_damaged_one_refused() {
    use base64::{Engine, engine::general_purpose::STANDARD};
    let mut png = std::io::Cursor::new(Vec::new());
    image::RgbImage::new(4000, 8).write_to(&mut png, image::ImageFormat::Png).unwrap();
    let png = png.into_inner();
    assert!(omp_tools::image::to_content(png[..40].to_vec()).is_err());
    let Content::Image { data, .. } = omp_tools::image::to_content(png).unwrap() else { panic!("not an image") };
    assert_eq!(image::load_from_memory(&STANDARD.decode(data).unwrap()).unwrap().width(), 2000);
}

#[tokio::test]
async fn todo_closes_only_the_tasks_that_are_named() {
    let bench = Bench::new();
    bench.call("todo", json!({"op": "init", "items": ["Rename f to g", "Rename h", "Test"]})).await.unwrap();
    assert!(bench.call("todo", json!({"op": "done", "task": "Rename"})).await.is_err());
    let list = bench.call("todo", json!({"op": "done", "items": ["Rename f", "rename h"]})).await.unwrap();
    assert!(list.ends_with("- [x] Rename f to g\n- [x] Rename h\n- [/] Test"), "{list}");
}

#[tokio::test]
async fn a_bad_range_is_not_blamed_on_the_file() {
    let bench = Bench::new();
    bench.put("a", "1\n2\n");
    assert!(bench.call("read", json!({"path": "a:1-x"})).await.unwrap_err().contains("a has 2 lines"));
}

#[tokio::test]
async fn a_misspelt_name_gets_the_right_one() {
    let bench = Bench::new();
    bench.put("data/prices.csv", "1\n");
    for tool in ["read", "glob"] {
        let error = bench.call(tool, json!({"path": "data/price.csv"})).await.unwrap_err();
        assert!(error.ends_with("but data/prices.csv does."), "{error}");
    }
}

#[tokio::test]
async fn the_last_lines_of_a_file_of_any_size_can_be_read() {
    let bench = Bench::new();
    for (lines, end) in [(3, "\n"), (900_000, "")] {
        bench.put("log", "early\n".repeat(lines) + "last" + end);
        let read = bench.read("log:-2").await;
        assert!(
            read.contains(&format!("{lines}:early\n{}:last", lines + 1)) && read.matches("early").count() == 1,
            "{read}"
        );
    }
}
