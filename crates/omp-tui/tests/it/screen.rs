use omp_tui::terminal::{Capabilities, Graphics, Picture, Size};
use omp_tui::theme::Appearance;
use omp_tui::{Frame, Line, Screen, Theme, Token};
use proptest::prelude::*;

const SIZE: Size = Size { columns: 20, rows: 8 };

fn screen(variables: &[(&str, &str)]) -> Screen {
    let variable = |name: &str| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.to_string());
    Screen::new(SIZE, Theme::default_for(Appearance::Dark), &Capabilities::detect(variable))
}

fn frame(rows: &[&str]) -> Frame {
    Frame { rows: rows.iter().map(|row| Line::new(row, Token::Accent)).collect(), cursor: None }
}

/// Scrollback and screen, without the blank rows at the end.
fn everything(terminal: &mut vt100::Parser) -> Vec<String> {
    let screen = terminal.screen_mut();
    screen.set_scrollback(usize::MAX);
    let mut rows = Vec::new();
    for offset in (1..=screen.scrollback()).rev() {
        screen.set_scrollback(offset);
        rows.extend(screen.rows(0, 20).next());
    }
    screen.set_scrollback(0);
    rows.extend(screen.rows(0, 20));
    while rows.pop_if(|row| row.is_empty()).is_some() {}
    rows
}

#[test]
fn a_frame_writes_only_what_changed_however_long_the_history() {
    let cost = |history: usize| {
        let mut screen = screen(&[]);
        screen.commit(vec![Line::new("old", Token::Text); history]);
        screen.draw(frame(&["spin 1", "composer"]));
        assert_eq!(screen.draw(frame(&["spin 1", "composer"])), "");
        screen.draw(frame(&["spin 2", "composer"]))
    };
    assert_eq!(cost(5), cost(5000));
    assert!(cost(5).contains("spin 2") && !cost(5).contains("composer"));
}

#[test]
fn a_resize_climbs_over_rewrapped_rows_only_where_terminals_rewrap() {
    for (variables, climb) in [(&[][..], "\x1b[2A"), (&[("XTERM_VERSION", "390")][..], "\x1b[1A")] {
        let mut screen = screen(variables);
        screen.draw(Frame { cursor: Some((1, 2)), ..frame(&[&"-".repeat(20), "> "]) });
        screen.resize(Size { columns: 10, rows: 8 });
        assert!(screen.draw(Frame::default()).contains(climb));
    }
}

#[test]
fn no_color_leaves_colours_out() {
    assert!(screen(&[]).draw(frame(&["x"])).contains("38;2;"));
    assert!(screen(&[("TERM", "linux")]).draw(frame(&["x"])).contains("38;5;111m"));
    assert!(!screen(&[("NO_COLOR", "1")]).draw(frame(&["x"])).contains("38;"));
}

#[test]
fn a_picture_is_scaled_to_its_limit() {
    let png = [&b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"[..], &900_u32.to_be_bytes(), &900_u32.to_be_bytes()].concat();
    let mut screen = screen(&[]);
    screen.commit_picture(Picture::new(Graphics::Kitty, &png, Size { columns: 10, rows: 20 }).unwrap());
    assert!(screen.draw(Frame::default()).contains("\x1b_Ga=T,f=100,q=2,r=5,m=0;iVBOR"));
    assert!(Picture::new(Graphics::Kitty, b"GIF89a", SIZE).is_none());
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn committed_rows_appear_once_and_live_rows_never_stay(
        steps in prop::collection::vec((0_usize..4, 1_usize..12, any::<bool>(), any::<bool>()), 1..25),
    ) {
        let (mut screen, mut terminal) = (screen(&[]), vt100::Parser::new(8.try_into()?, 20.try_into()?, 1000));
        terminal.process(b"shell\r\n");
        let mut expected = vec!["shell".to_owned()];
        for (step, (finished, live, cursor, held)) in steps.into_iter().enumerate() {
            for _ in 0..finished {
                expected.push(format!("{:x<20}", expected.len()));
                screen.commit([Line::new(expected.last().unwrap(), Token::Text).on(Token::SelectedBg)]);
            }
            let rows = (0..live).map(|row| Line::new(format!("live {} {}", row * step, "y".repeat(row * 2)), Token::Dim));
            screen.hold(held);
            let bytes = screen.draw(Frame { rows: rows.collect(), cursor: cursor.then_some((live / 2, 3)) });
            terminal.process(bytes.as_bytes());
        }
        terminal.process(screen.clear().as_bytes());
        prop_assert_eq!(everything(&mut terminal), expected);
    }
}
