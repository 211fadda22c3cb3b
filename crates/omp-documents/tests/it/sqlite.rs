use crate::{bench::Bench, project};

fn shop() -> Bench {
    let project = project();
    let sql = "CREATE TABLE users (id INTEGER PRIMARY KEY, name TEXT);
        WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 999)
        INSERT INTO users SELECT i, 'user|' || i FROM n";
    rusqlite::Connection::open(project.path("shop.db")).unwrap().execute_batch(sql).unwrap();
    project
}

#[tokio::test]
async fn tables_rows_and_queries_are_read() {
    let shop = shop();
    assert!(shop.read("shop.db").await.unwrap().starts_with("users (1000 rows)"));
    assert!(shop.read("shop.db:users").await.unwrap().starts_with("CREATE TABLE users"));
    assert_eq!(shop.read("shop.db:users:0").await.unwrap(), "id: 0\nname: user|0\n");
    let page = shop.read("shop.db:users?where=name LIKE '%20'&order=id:desc&limit=2").await.unwrap();
    assert!(page.contains("| 920 | user\\|920 |\n| 820 |") && page.ends_with("offset=2]"), "{page}");
    assert_eq!(shop.read("shop.db?q=SELECT%20sum(id)%20AS%20n%20FROM%20users").await.unwrap(), "n: 499500\n");
    assert!(shop.read("shop.db?q=PRAGMA table_info(users)").await.unwrap().contains("INTEGER"));
    assert!(shop.read("shop.db:users?order=age").await.unwrap_err().contains("no such column"));
}

#[tokio::test]
async fn nothing_is_written() {
    let shop = shop();
    let copy = shop.path("copy.db");
    let (vacuum, attach) = (format!("VACUUM INTO '{}'", copy.display()), format!("ATTACH '{}' AS c", copy.display()));
    for sql in
        ["DELETE FROM users RETURNING id", "SELECT 1; DROP TABLE users", "PRAGMA user_version=1", &vacuum, &attach]
    {
        assert!(shop.read(&format!("shop.db?q={sql}")).await.is_err(), "{sql}");
    }
    assert!(!copy.exists() && shop.read("shop.db").await.unwrap().contains("1000 rows"));
}

#[tokio::test]
async fn a_text_file_with_the_extension_stays_text() {
    let project = project();
    project.put("zone.db", "the first line of it\nsecond\n");
    assert!(project.read("zone.db:2").await.unwrap().ends_with("]\n2:second"));
}

#[tokio::test]
async fn write_inserts_updates_and_deletes_one_row_or_changes_nothing() {
    let shop = shop();
    shop.write("shop.db:users", r#"{"id": 2000, "name": "x'); DROP TABLE users; --"}"#).await.unwrap();
    shop.write("shop.db:users:5", r#"{"name": "five"}"#).await.unwrap();
    shop.write("shop.db:users:6", "\n").await.unwrap();
    for (path, content, said) in [
        ("shop.db:users:9999", r#"{"name": "x"}"#, "no single row"),
        ("shop.db:users:7", r#"{"age": 1}"#, "no such column"),
        ("shop.db:users:7", r#"{"name": []}"#, "must be a string"),
        ("shop.db:users", "", "JSON object"),
        ("shop.db:users?where=1", "{}", "JSON object"),
        ("absent.db:users", "{}", "no such database"),
    ] {
        assert!(shop.write(path, content).await.unwrap_err().contains(said) && !shop.path(path).exists(), "{path}");
    }
    let left = shop.read("shop.db?q=SELECT group_concat(name) AS n FROM users WHERE id IN (5, 6, 7, 2000)").await;
    assert_eq!(left.unwrap(), "n: five,user|7,x'); DROP TABLE users; --\n");
}

#[tokio::test]
async fn a_write_that_undo_cannot_follow_says_so_or_is_refused() {
    let shop = shop();
    let other = rusqlite::Connection::open(shop.path("shop.db")).unwrap();
    other.execute_batch("PRAGMA journal_mode = WAL; SELECT * FROM users").unwrap();
    assert!(shop.write("shop.db:users:1", "").await.unwrap().contains("undo cannot"));
    assert!(shop.write("shop.db:users:2", "").await.unwrap_err().contains("shop.db-wal"));
}
