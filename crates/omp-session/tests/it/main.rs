use omp_core::{Content, Message, message::text_of, paths::Paths};
use omp_session::{Body, Location, Log, TitleSource, gc, listing, tree};
use proptest::{prelude::*, test_runner::RngSeed};
use serde_json::json;
use std::{path::Path, sync::Arc, time::SystemTime};

fn paths(home: &Path) -> Paths {
    Paths::locate(|name| (name == "HOME").then(|| home.display().to_string()), None).unwrap()
}

fn location(home: &Path) -> Location {
    Location { dir: Some(paths(home).sessions().join("-")), blobs: paths(home).blobs(), cwd: home.to_owned() }
}

fn say(log: &mut Log, text: &str) -> String {
    log.append(Body::of(Arc::new(Message::user_text(text))))
}

fn texts(log: &Log) -> Vec<String> {
    log.branch().messages().iter().filter_map(Message::for_model).map(|message| text_of(message.content())).collect()
}

fn saved(mut log: Log) -> std::path::PathBuf {
    log.save().unwrap();
    log.path().unwrap().to_owned()
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 100, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn a_reopened_log_has_the_context_that_it_had(steps in prop::collection::vec((0..10u8, any::<prop::sample::Index>()), 1..40)) {
        let home = tempfile::tempdir().unwrap();
        let mut log = Log::new(&location(home.path()), None);
        let mut ids = vec![say(&mut log, "root")];
        for (n, (kind, index)) in steps.into_iter().enumerate() {
            let live: Vec<_> = log.branch().items.iter().skip(1).map(|item| item.entry_id.clone()).collect();
            match kind {
                0 => log.move_to(Some(&ids[index.index(ids.len())])).unwrap(),
                1 if !live.is_empty() => {
                    let first_kept_entry_id = index.get(&live).clone();
                    ids.push(log.append(Body::Compaction { summary: format!("s{n}"), first_kept_entry_id, tokens_before: 1, details: json!(n) }));
                }
                2 => ids.push(log.append(Body::ModelChange { model: format!("p/m{n}"), role: None })),
                3 => ids.push(say(&mut log, &"한".repeat(index.index(120_000)))),
                _ => ids.push(say(&mut log, &format!("m{n}"))),
            }
        }
        let live = (texts(&log), log.branch().model.clone());
        let reopened = Log::open(&saved(log), &location(home.path())).unwrap();
        prop_assert!((texts(&reopened), reopened.branch().model.clone()) == live);
    }

    #[test]
    fn a_damaged_line_costs_only_itself(damage in prop::collection::vec(prop::option::weighted(0.3, 0..60usize), 8)) {
        let home = tempfile::tempdir().unwrap();
        let mut log = Log::new(&location(home.path()), None);
        (0..8).for_each(|n| drop(say(&mut log, &n.to_string())));
        let path = saved(log);
        let text = std::fs::read_to_string(&path).unwrap();
        let cuts = [None, None].into_iter().chain(damage.iter().copied());
        let lines: Vec<_> = text.lines().zip(cuts).map(|(line, cut)| &line[..cut.unwrap_or(line.len())]).collect();
        std::fs::write(&path, lines.join("\r\n")).unwrap();
        let mut log = Log::open(&path, &location(home.path())).unwrap();
        say(&mut log, "8");
        let expected: Vec<_> = (0..9).filter(|n| damage.get(*n).is_none_or(Option::is_none)).map(|n| n.to_string()).collect();
        prop_assert_eq!(texts(&Log::open(&saved(log), &location(home.path())).unwrap()), expected);
    }
}

#[test]
fn a_title_changes_in_place_and_the_tree_shows_both_branches() {
    let home = tempfile::tempdir().unwrap();
    let mut log = Log::new(&location(home.path()), None);
    let root = say(&mut log, "root");
    say(&mut log, "left");
    log.move_to(Some(&root)).unwrap();
    say(&mut log, "right");
    log.append(Body::Label { target_id: root, label: Some("start".into()) });
    log.save().unwrap();
    log.set_title(&"é\"".repeat(100), TitleSource::User).unwrap();
    let rows: Vec<_> =
        tree::rows(&log).unwrap().into_iter().map(|row| (row.prefix + &row.text, row.active, row.label)).collect();
    assert_eq!(
        rows,
        [("root".into(), true, Some("start".into())), ("├ left".into(), false, None), ("└ right".into(), true, None)]
    );
    let path = saved(log);
    assert!(listing::read_head(&path).unwrap().title.unwrap().0.starts_with("é\"é"));
    assert_eq!(Log::open(&path, &location(home.path())).unwrap().title().unwrap().0, "é\"".repeat(100));
}

#[test]
fn files_of_the_first_version_and_half_an_emoji_are_read() {
    let home = tempfile::tempdir().unwrap();
    let path = home.path().join("old.jsonl");
    std::fs::write(&path, "{\"type\":\"session\",\"id\":\"a\"}\n{\"type\":\"message\",\"message\":{\"role\":\"user\",\"content\":\"old\"}}\n").unwrap();
    assert_eq!(texts(&Log::open(&path, &location(home.path())).unwrap()), ["old"]);
    let message = r#"{"type":"message","id":"b","message":{"role":"user","content":"\ud83d\ude00 \\ud83d \ud83d"}}"#;
    std::fs::write(&path, format!("\u{feff}{{\"type\":\"session\",\"version\":3,\"id\":\"a\"}}\n{message}\n")).unwrap();
    assert_eq!(texts(&Log::open(&path, &location(home.path())).unwrap()), ["😀 \\ud83d \u{fffd}"]);
}

/// Opens a session that has `lines` after its header.
fn open_with(home: &Path, lines: &[&str]) -> Log {
    let (path, header) = (home.join("log.jsonl"), r#"{"type":"session","version":3,"id":"own"}"#);
    std::fs::write(&path, format!("{header}\n{}", lines.join("\n"))).unwrap();
    Log::open(&path, &location(home)).unwrap()
}

fn prompt_line(id: &str, parent: Option<&str>) -> String {
    json!({"type": "message", "id": id, "parentId": parent, "message": {"role": "user", "content": id}}).to_string()
}

#[test]
fn a_fork_of_a_damaged_log_stays_on_its_branch() {
    let home = tempfile::tempdir().unwrap();
    let (root, aside, leaf) =
        (prompt_line("root", None), prompt_line("aside", Some("root")), prompt_line("leaf", Some("lost")));
    let log = open_with(home.path(), &[&root, r#"{"type":"message","id":"lost","#, &aside, &leaf]);
    assert_eq!(texts(&log), ["root", "leaf"]);
    assert_eq!(texts(&log.fork(&location(home.path()), None).unwrap()), ["root", "leaf"]);
}

#[test]
fn a_second_header_and_a_bom_further_down_change_nothing() {
    let home = tempfile::tempdir().unwrap();
    let (title, header) = (r#"{"type":"title","title":"other"}"#, r#"{"type":"session","version":5,"id":"other"}"#);
    let mut log = open_with(home.path(), &[title, header, &format!("\u{feff}{}", prompt_line("kept", None))]);
    assert_eq!((log.id(), log.title()), ("own", None));
    assert_eq!((texts(&log), log.take_notices()), (vec!["kept".to_owned()], vec![]));
}

#[test]
fn a_new_title_wins_over_one_that_cannot_be_rewritten() {
    let home = tempfile::tempdir().unwrap();
    let path = home.path().join("log.jsonl");
    for head in [
        "{\"type\":\"title\",\"title\":\"old\"}\r\n{\"type\":\"session\",\"version\":3,\"id\":\"a\"}",
        r#"{"type":"session","version":3,"id":"a","title":"old"}"#,
    ] {
        std::fs::write(&path, head).unwrap();
        Log::open(&path, &location(home.path())).unwrap().set_title("new", TitleSource::User).unwrap();
        assert_eq!(Log::open(&path, &location(home.path())).unwrap().title(), Some(("new", TitleSource::User)));
    }
}

#[test]
fn a_file_of_the_first_version_has_the_same_context_when_it_is_resumed() {
    let home = tempfile::tempdir().unwrap();
    let path = home.path().join("old.jsonl");
    let lines = [
        json!({"type": "session", "id": "a"}),
        json!({"type": "message", "message": {"role": "user", "content": "kept"}}),
        json!({"type": "compaction", "summary": "keeps nothing"}),
        json!({"type": "compaction", "summary": "keeps all", "firstKeptEntryIndex": 1}),
    ];
    std::fs::write(&path, lines.map(|line| line.to_string()).join("\n")).unwrap();
    let log = Log::open(&path, &location(home.path())).unwrap();
    let imported = texts(&log);
    assert_eq!(imported[1..], ["kept"]);
    assert_eq!(texts(&Log::open(&saved(log), &location(home.path())).unwrap()), imported);
}

#[test]
fn absurd_token_counts_do_not_overflow() {
    let home = tempfile::tempdir().unwrap();
    let reply = json!({"role": "assistant", "content": [], "usage": {"input": u64::MAX, "cacheRead": 1}});
    let line = |id, parent| json!({"type": "message", "id": id, "parentId": parent, "message": reply}).to_string();
    let log = open_with(home.path(), &[&line("a", None), &line("b", Some("a"))]);
    assert_eq!(log.branch().usage.prompt(), u64::MAX);
}

#[test]
fn images_live_beside_the_log_and_only_unreferenced_ones_are_garbage() {
    let home = tempfile::tempdir().unwrap();
    let store = |dir: Location, data: &str| {
        let mut log = Log::new(&dir, None);
        let image = Content::Image { data: data.repeat(2000), mime_type: "image/png".into() };
        log.append(Body::of(Arc::new(Message::user(vec![image.clone()]))));
        let path = saved(log);
        assert!(path.metadata().unwrap().len() < 1000);
        assert_eq!(Log::read(&path, &dir.blobs).unwrap().branch().items[0].message.content(), [image]);
        path
    };
    store(location(home.path()), "A");
    store(Location { dir: Some(home.path().join("elsewhere")), ..location(home.path()) }, "B");
    std::fs::remove_file(store(location(home.path()), "C")).unwrap();
    assert_eq!(gc::unreferenced_blobs(&paths(home.path())).unwrap(), [], "a fresh blob may be about to be referred to");
    for blob in std::fs::read_dir(paths(home.path()).blobs()).unwrap() {
        std::fs::File::open(blob.unwrap().path()).unwrap().set_modified(SystemTime::UNIX_EPOCH).unwrap();
    }
    let garbage = gc::unreferenced_blobs(&paths(home.path())).unwrap();
    assert_eq!(garbage.iter().map(|(path, _)| std::fs::read(path).unwrap()[0]).collect::<Vec<_>>(), [0x08]);
}
