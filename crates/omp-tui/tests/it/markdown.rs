use omp_tui::markdown::Markdown;
use omp_tui::{Line, Token};
use proptest::prelude::*;

use crate::{layout, plain};

fn render(source: &str, width: usize) -> Vec<Line> {
    Markdown::render(source, Token::Text, layout(width))
}

/// Streams `source` in pieces of `size` characters. Returns all rows, and the most that were ever unfinished.
fn stream(source: &str, size: usize, width: usize) -> (Vec<Line>, usize) {
    let (mut markdown, mut rows, mut most) = (Markdown::new(Token::Text), Vec::new(), 0);
    for piece in source.chars().collect::<Vec<_>>().chunks(size) {
        rows.extend(markdown.push(&String::from_iter(piece), layout(width)));
        most = most.max(markdown.preview(layout(width)).len());
    }
    rows.extend(markdown.push("\n", layout(width)));
    rows.extend(markdown.preview(layout(width)));
    (rows, most)
}

#[test]
fn blocks_and_inline_markup() {
    let source = "# Plan\nUse **Vec<T>** or [docs](http://a.b).\n\n\n1. first step that has to wrap around\n   - [x] done\n2. code\n   ```sh\n   ls | wc\n   ```\n> quoted\n>\n> a | b\n\n| n | name |\n|--:|---|\n| 10 | `a\\|b` |\n";
    let expected = "Plan\nUse Vec<T> or docs\n(http://a.b).\n\n1. first step that has to\n   wrap around\n   ■ done\n2. code\n    sh\n    ls | wc\n\n▎ quoted\n▎\n▎ a | b\n\n n  name\n──  ────\n10  a|b";
    assert_eq!(plain(&render(source, 26)), expected);
    assert_eq!(plain(&render(&source.replace('\n', "\r\n"), 26)), expected);
}

#[test]
fn a_long_url_is_left_for_the_terminal_to_wrap() {
    let url = format!("https://example.com/{}", "x".repeat(40));
    assert_eq!(plain(&render(&format!("open {url} to log in"), 20)), format!("open\n{url}\nto log in"));
}

#[test]
fn a_table_too_wide_for_columns_becomes_a_list() {
    let source = "| first | second |\n|-|-|\n| a-long-value | another-one |";
    assert_eq!(plain(&render(source, 14)), "first:\na-long-value\nsecond:\nanother-one");
}

#[test]
fn code_is_coloured_by_token_across_lines() {
    let rows = render("```rust\n/* a\nb */ let s = \"x\";\n```", 40);
    let token = |text: &str| rows[2].spans().iter().find(|span| span.text.contains(text)).unwrap().style.fg.unwrap();
    assert_eq!(["b */", "let", "\"x\""].map(token), [Token::SyntaxComment, Token::SyntaxKeyword, Token::SyntaxString]);
}

#[test]
fn long_blocks_give_up_their_rows_early() {
    let prose = "some **bold words** and `code` in a sentence. ".repeat(60);
    for source in [format!("```\n{}```", "code\n".repeat(200)), "- item\n".repeat(200), format!("- {prose}"), prose] {
        let (rows, most_unfinished) = stream(&source, 7, 40);
        assert_eq!(plain(&rows), plain(&render(&source, 40)));
        assert!(most_unfinished <= 10, "{most_unfinished}");
    }
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn streaming_gives_the_same_rows(
        source in "(\n|\n|- |1\\. |> |  |```|# |\\||\\|-\\|\n|\\*|`|word |漢|\\[a\\]\\(b\\)|\x1b\\[1m|\t|\u{a0}){0,30}",
        size in 1_usize..9,
        width in 1_usize..50,
    ) {
        prop_assert_eq!(stream(&source, size, width).0, render(&source, width));
    }
}
