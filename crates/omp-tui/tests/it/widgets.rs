use omp_tui::Line;
use omp_tui::keys::{Action, Key, Keymap, Scope};
use omp_tui::widgets::{Editor, Item, Outcome, Picker, Prompt, fuzzy};
use proptest::prelude::*;

use crate::{layout, plain};

fn keys(chords: &str) -> impl Iterator<Item = Key> {
    chords.split(' ').map(|chord| chord.parse().unwrap())
}

fn edit(text: &str, chords: &str) -> String {
    let mut editor = Editor::default();
    editor.insert(text);
    keys(chords).for_each(|key| _ = editor.key(key, &Keymap::default()));
    editor.text().to_owned()
}

#[test]
fn readline_keys() {
    assert_eq!(edit("日本👨‍👩‍👧e\u{301}界", "Left Backspace Backspace x"), "日本x界");
    assert_eq!(edit("one two three", "Ctrl+W Ctrl+W Home Ctrl+Y"), "two threeone ");
    assert_eq!(edit("a b", "Ctrl+W Left Ctrl+U Ctrl+Y Alt+Y"), "b ");
    assert_eq!(edit("long line\nx\nlong line", "Up Up z"), "long linez\nx\nlong line");
    assert_eq!(edit("", "a b Space c d Ctrl+_"), "ab");
}

#[test]
fn a_chip_is_deleted_whole() {
    let mut editor = Editor::default();
    editor.insert("see ");
    editor.insert_chip("[Paste #1]");
    keys("Left x End Backspace").for_each(|key| _ = editor.key(key, &Keymap::default()));
    assert_eq!(editor.text(), "see x");
}

#[test]
fn a_secret_is_not_shown() {
    let mut prompt = Prompt::new("Key", "", true);
    prompt.editor.insert("sk-1");
    assert!(plain(&prompt.render(layout(30), 10, &Keymap::default()).rows).contains("❯ ****\n"));
}

fn choose(mut picker: Picker, chords: &str) -> Option<Outcome<Vec<usize>>> {
    keys(chords).find_map(|key| picker.key(key, &Keymap::default()))
}

#[test]
fn the_picker_filters_ticks_and_changes_view() {
    let items = [("apple", "red"), ("Banana", "yellow"), ("cherry", "red")].map(|(name, it)| Item::new(name, it));
    let picker = || Picker::new("Fruit", items.to_vec());
    let accepted = |indexes: &[usize]| Some(Outcome::Accepted(indexes.to_vec()));
    assert_eq!(choose(picker(), "b n Enter"), accepted(&[1]));
    assert_eq!(choose(picker(), "r e d Down Enter"), accepted(&[2]));
    assert_eq!(choose(picker(), "z Enter Esc"), Some(Outcome::Cancelled));
    assert_eq!(choose(picker().starting_at(2), "Down Enter"), accepted(&[0]));
    assert_eq!(choose(picker().multiple([1]), "Space Down Space Down Space Enter"), accepted(&[0, 2]));
    let in_views = [0b10, 0b01, 0].map(|hidden_in| Item { hidden_in, ..Item::default() });
    let with_views = Picker::new("", in_views.into()).with_views(vec!["a".into(), "b".into()]);
    assert_eq!(choose(with_views, "Down Tab Up Enter"), accepted(&[1]));
}

#[test]
fn a_long_list_shows_a_window_around_the_selection() {
    let items = (0..200_000).map(|number| Item::new(format!("file{number}"), "")).collect();
    let frame = Picker::new("Files", items).starting_at(150_000).render(&[], layout(40), 12, &Keymap::default());
    assert!(frame.rows.len() <= 12 && plain(&frame.rows).contains("❯ file150000"));
}

#[test]
fn a_choice_that_is_cut_short_is_shown_in_full_below() {
    let mut picker = Picker::new("Allow?", vec![Item::new("Always allow this long command", "")]);
    let rows = plain(&picker.render(&[], layout(24), 20, &Keymap::default()).rows);
    assert!(rows.contains("…\n  │ Always allow this\n  │ long command"), "{rows}");
}

#[test]
fn matches_are_ranked_by_how_well_they_are_placed() {
    let paths = ["r/e/a/d.rs", "src/thread.rs", "nothing", "read/mod.rs", "src/READER.rs", "src/read.rs", "re_ad"];
    let ranked: Vec<_> = fuzzy::rank("Read", &paths).into_iter().map(|index| paths[index]).collect();
    assert_eq!(ranked, ["src/read.rs", "src/READER.rs", "read/mod.rs", "src/thread.rs", "re_ad", "r/e/a/d.rs"]);
    assert_eq!(fuzzy::rank("ÜB 界", &["über 世界", "über"]), [0]);
    assert_eq!(fuzzy::rank(" ", &["b", "a"]), [0, 1]);
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn any_editing_stays_on_screen_and_can_be_undone(
        text in "(ab| |\n|\t|漢|👨‍👩‍👧|e\u{301}|\u{9b}){0,20}",
        choices in prop::collection::vec(any::<prop::sample::Index>(), 0..30),
        width in 4_usize..12,
    ) {
        let (mut editor, keymap) = (Editor::default(), Keymap::default());
        let actions = Action::all().filter(|action| action.scope() == Scope::Editor);
        let all: Vec<_> = actions.flat_map(|action| keymap.keys(action)).chain(keys("x 界 Space")).collect();
        editor.insert(&text);
        for choice in choices {
            editor.key(*choice.get(&all), &keymap);
            let frame = editor.render(Line::blanks(1), "", width, 3);
            let (row, column) = frame.cursor.unwrap();
            prop_assert!(row < frame.rows.len() && frame.rows.len() <= 3 && column < width);
        }
        (0..40).flat_map(|_| keys("Ctrl+_")).for_each(|key| _ = editor.key(key, &keymap));
        prop_assert_eq!(editor.text(), "");
    }
}
