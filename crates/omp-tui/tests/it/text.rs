use omp_tui::diff::Diff;
use omp_tui::text::{reveal, sanitize, width};
use omp_tui::{Break, Line, Style, Token};
use proptest::prelude::*;

use crate::{layout, plain};

#[test]
fn escape_sequences_are_removed_or_spelled_out() {
    assert_eq!(sanitize("a\x1b]2;title\x07b\x1b[?1003hc\x1b]8;;x\x1b\\d\u{9b}\u{202e}"), "abcd");
    assert_eq!(sanitize("10%\r99%\r\n\x1b]unended\na\tb"), "99%\n\na   b");
    assert_eq!(reveal("rm x\rls\x1b[2K"), "rm x\\rls\\u{1b}[2K");
}

#[test]
fn styled_rows_keep_their_styles_and_nothing_else() {
    let line = Line::from_ansi("\x1b[1;38;2;1;2;3ma\x1b[39mb\x1b]2;title\x07\x1b[2J\x1b[22mc\x1b[");
    let spans: Vec<_> = line.spans().iter().map(|span| (span.text.as_str(), span.style)).collect();
    assert_eq!(spans[1..], [("b", Style::PLAIN.bold()), ("c", Style::PLAIN)]);
    assert_eq!(line.plain(), "abc");
}

#[test]
fn width_is_by_grapheme() {
    assert_eq!(["日本", "👨‍👩‍👧", "e\u{301}", "❤️"].map(width), [4, 2, 1, 2]);
    assert_eq!(Line::new("한글“x”", Style::PLAIN).clip(4, "…").plain(), "한…");
}

#[test]
fn a_diff_shows_numbers_and_marks_changed_words() {
    let unified = "@@ -9,2 +9,2 @@\n keep\n-let limit = 10;\n+let limit = 25;\n@@ -40 +40,0 @@\n--- gone\n";
    let numbered = " 9|keep\n-10|let limit = 10;\n+10|let limit = 25;\n\n-40|-- gone";
    for source in [unified, numbered] {
        let diff = Diff::parse(source);
        let (rows, _) = diff.render(usize::MAX, layout(40));
        assert_eq!(plain(&rows), "  9   keep\n 10 - let limit = 10;\n 10 + let limit = 25;\n  …\n 40 - -- gone");
        let marked = Style::from(Token::ToolDiffAdded).on(Token::ToolSuccessBg).bold().underline();
        assert_eq!(rows[2].spans().iter().find(|span| span.style == marked).unwrap().text, "25");
        assert_eq!((diff.counts(), diff.render(2, layout(40)).1), ((1, 2), 3));
    }
}

#[test]
fn a_diff_of_several_files_names_each() {
    let diff = Diff::parse("--- a\n+++ a\n@@ -0,0 +1 @@\n+++ x\n--- b\n+++ b\n@@ -0,0 +1 @@\n+y\n");
    assert_eq!(plain(&diff.render(9, layout(40)).0), "a\n 1 + ++ x\nb\n 1 + y");
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn wrapping_fits_and_loses_only_blanks(text in "([a-z]{1,9}| |漢|🚀|e\u{301}){0,30}", cells in 2_usize..20) {
        for mode in [Break::Words, Break::Anywhere] {
            let rows = Line::new(&text, Style::PLAIN).wrap(cells, mode);
            prop_assert!(rows.iter().all(|row| row.width() <= cells));
            prop_assert_eq!(plain(&rows).replace([' ', '\n'], ""), text.replace(' ', ""));
        }
    }

    #[test]
    fn a_line_never_holds_a_control_character(text in "[\x00-\x1f\x7f-\u{9f}\\[\\]a-c;0-9]{0,30}") {
        prop_assert!(!Line::new(&text, Style::PLAIN).plain().contains(char::is_control));
    }
}
