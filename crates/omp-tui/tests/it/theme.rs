use omp_tui::theme::{Appearance, Color};
use omp_tui::{Theme, Token};
use serde_json::json;

#[test]
fn a_bad_colour_is_named_and_the_rest_loads() {
    let file = json!({
        "vars": {"blue": "#7AA2F7", "main": "blue", "a": "b", "b": "a"},
        "colors": {"accent": "main", "dim": 240, "text": "", "error": "a", "muted": "grey", "background": "#000"},
    });
    let (theme, problems) = Theme::parse(&file, Appearance::Dark);
    let colors = [Token::Accent, Token::Dim, Token::Text].map(|token| theme.color(token));
    assert_eq!(colors, [Color::Rgb(0x7a, 0xa2, 0xf7), Color::Indexed(240), Color::Default]);
    assert_eq!(theme.color(Token::Error), Theme::built_in("titanium").unwrap().color(Token::Error));
    let expected = ["error: its variables refer to each other", "muted: \"grey\" is neither a colour nor a variable"];
    assert_eq!(problems, expected);
}

#[test]
fn symbols_come_from_the_setting_then_the_theme() {
    let theme = |symbols| Theme::parse(&json!({"colors": {}, "symbols": symbols}), Appearance::Dark).0;
    assert_eq!(theme(json!("ascii")).symbols(None).cursor, ">");
    assert_eq!(theme(json!("ascii")).symbols(Some("unicode")).cursor, "❯");
    let custom = theme(json!({"overrides": {"nav.cursor": "»"}, "spinnerFrames": ["a", "b"]})).symbols(None);
    assert_eq!((&*custom.cursor, custom.spinner(3)), ("»", "b"));
}
