use crate::bench::Bench;
use proptest::{
    collection::vec,
    prelude::*,
    test_runner::{Config, RngAlgorithm, TestRng, TestRunner},
};
use serde_json::json;

fn encode(text: &str, encoding: usize) -> Vec<u8> {
    let marked = format!("\u{feff}{text}");
    match encoding {
        0 => text.as_bytes().to_vec(),
        1 => marked.into_bytes(),
        2 => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        3 => marked.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        4 => encoding_rs::WINDOWS_1252.encode(text).0.into_owned(),
        _ => encoding_rs::GBK.encode(text).0.into_owned(),
    }
}

#[test]
fn every_format_changes_one_line_and_no_other_byte() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let config = Config { cases: 200, failure_persistence: None, ..Config::default() };
    let mut runner = TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha));
    let cases = (vec((0..4_usize, any::<bool>()), 1..12), 0..12_usize, any::<bool>(), 0..6_usize, 0..3_usize);
    let outcome = runner.run(&cases, |(lines, pick, is_ended, encoding, format)| {
        let target = pick % lines.len();
        let file = |replacement: Option<&str>| {
            let mut text = String::new();
            for (index, &(words, is_crlf)) in lines.iter().enumerate() {
                let own = if index == target { "<old>" } else { ["", "café crème ", "\t}", "déjà"][words] };
                text.push_str(replacement.filter(|_| index == target).unwrap_or(own));
                if is_ended || index + 1 < lines.len() {
                    text.push_str(if is_crlf { "\r\n" } else { "\n" });
                }
            }
            encode(&text, encoding)
        };
        let bench = Bench::new();
        bench.put("f", file(None));
        let (header, line) = (runtime.block_on(bench.header("f")), target + 1);
        let args = match format {
            0 => json!({"input": format!("{header}\nPUT {line}.={line}:\n+a $1 line")}),
            1 => json!({"path": "f", "old_string": "<old>", "new_string": "a $1 line"}),
            _ => json!({"input": "*** Begin Patch\n*** Update File: f\n@@\n-<old>\n+a $1 line\n*** End Patch"}),
        };
        let result = runtime.block_on(bench.call("edit", args));
        prop_assert!(result.is_ok(), "{:?}", result);
        prop_assert_eq!(bench.bytes("f"), file(Some("a $1 line")));
        Ok(())
    });
    outcome.unwrap();
}
