//! From format 1, as the released binary wrote it, to the current format.

use super::*;
use crate::store::schema::{MIGRATIONS, Migration};
use crate::store::sql::{Cell, Param, Row};
use crate::store::sqlite::Sqlite;

pub fn suite(new_database: NewDatabase) {
    subjects_keys_and_the_journal_come_through(new_database);
    plugins_and_the_shadow_come_through(new_database);
    a_migration_that_is_cut_short_leaves_format_1_whole(new_database);
    a_newer_format_is_refused(new_database);
}

const TABLES: [&str; 7] = ["subjects", "keys", "journal", "shelves", "rosters", "plugins", "files"];

fn engine_at(address: &str) -> Box<dyn Engine> {
    #[cfg(feature = "postgres")]
    if address.contains("://") {
        return Box::new(postgres::Postgres::new(address).unwrap());
    }
    Box::new(Sqlite::file(address).unwrap())
}

fn rows(sql: &mut dyn Sql, table: &str) -> Vec<Row> {
    sql.query(format!("SELECT * FROM rollgate_{table} ORDER BY 1, 2, 3").leak(), &[]).unwrap()
}

fn literal(cell: &Cell, is_postgres: bool) -> String {
    match cell {
        Cell::Number(number) => number.to_string(),
        Cell::Text(text) => format!("'{}'", text.replace('\'', "''")),
        Cell::Bytes(bytes) => {
            let hex: String = bytes.iter().map(|byte| format!("{byte:02x}")).collect();
            if is_postgres { format!("'\\x{hex}'") } else { format!("x'{hex}'") }
        }
    }
}

/// Every row of a store of format 1, as the statement that inserts it.
fn dump(sql: &mut dyn Sql, is_postgres: bool) -> Vec<String> {
    let mut statements = vec!["DELETE FROM rollgate_shelves".to_string()];
    for table in TABLES {
        for row in rows(sql, table) {
            let mut values: Vec<String> = row.0.map(|cell| literal(&cell, is_postgres)).collect();
            if is_postgres && table == "journal" {
                values[0] = "DEFAULT".into();
            }
            statements.push(format!("INSERT INTO rollgate_{table} VALUES ({})", values.join(", ")));
        }
    }
    statements
}

/// The address of a store of format 1 with the rows of a released fixture. Its keys are live.
fn load(new_database: NewDatabase, fixture: &str) -> String {
    let path = format!("{}/../../fixtures/stores/{fixture}", env!("CARGO_MANIFEST_DIR"));
    let mut source = Sqlite::read_only_file(&path).unwrap().connect().unwrap();
    let address = new_database();
    let engine = engine_at(&address);
    let mut sql = engine.connect().unwrap();
    schema::migrate(&*engine, &mut *sql, &MIGRATIONS[..1]).unwrap();
    sql.batch(&dump(&mut *source, address.contains("://")).join(";")).unwrap();
    sql.execute("UPDATE rollgate_keys SET at = $1", &[Param::Number(now())]).unwrap();
    address
}

fn format_at(address: &str) -> i64 {
    let engine = engine_at(address);
    engine.format(&mut *engine.connect().unwrap()).unwrap()
}

fn all_entries(store: &Store) -> Vec<Entry> {
    store.journal(Filter::default(), Order::From(0)).unwrap().map(Result::unwrap).collect()
}

fn subjects_keys_and_the_journal_come_through(new_database: NewDatabase) {
    let address = load(new_database, "format-1-busy.db");
    let read_before = all_entries(&Store::open_to_read(&address).unwrap());
    assert_eq!(format_at(&address), 1, "reading migrates nothing");

    let store = Store::open(&address, Missing::Create).unwrap();
    assert_eq!((format_at(&address), store.limits().journal_bytes), (2, 8 << 20));
    let describe = |subject: Summary| {
        format!("{} {} {} {}", subject.name, subject.revision, subject.standing.state.name(), subject.standing.reason)
    };
    assert_eq!(
        store.summaries(Selection::default(), 10).unwrap().into_iter().map(describe).collect::<Vec<_>>(),
        [
            "keyed 2 working batch_open",
            "stopped 6 stopped stopped",
            "was-reset 7 working reset",
            "ended 8 settled ended"
        ]
    );

    let entries = all_entries(&store);
    assert_eq!((entries.len(), &entries), (24, &read_before));
    let routine: Vec<_> = entries.iter().filter(|entry| !entry.is_turning_point).map(|entry| entry.kind).collect();
    assert_eq!(routine, [EntryKind::Decide]);

    let keyed = store.subject("rebaseline", "keyed").unwrap().unwrap();
    let answers: Vec<_> = entries.iter().filter(|entry| entry.subject == "keyed").map(|entry| &entry.answer).collect();
    assert_eq!(keyed.last_answer().unwrap(), *answers[1]);
    assert!(String::from_utf8_lossy(&keyed.memory).contains(r#""a":"in_progress""#));
    store.maintain().unwrap();
    for (key, revision) in [("key-1", 1), ("key-2", 2)] {
        let first = store.first_use(&keyed, key).unwrap().unwrap();
        assert_eq!((first.revision, &*first.answer), (revision, &**answers[revision as usize - 1]));
    }
}

fn plugins_and_the_shadow_come_through(new_database: NewDatabase) {
    let store = Store::open(&load(new_database, "format-1.db"), Missing::Create).unwrap();
    let (supersession, revert_gate) =
        (store.versions("supersession").unwrap().plugin, store.versions("revert-gate").unwrap().plugin);
    let (active, shadow) = (supersession.versions.active().unwrap(), revert_gate.versions.shadow().unwrap());
    assert_eq!((&*active.source, &*active.tunables[0].value), ("grace-period.wasm", "1"));
    assert_eq!(shadow.source, "skip-outranks-revert.wasm");
    assert!(store.wasm("supersession", &active.digest).is_ok() && store.wasm("revert-gate", &shadow.digest).is_ok());
}

/// The connection ends after the last statement and before the commit, as it does when the process is killed.
fn a_migration_that_is_cut_short_leaves_format_1_whole(new_database: NewDatabase) {
    let address = load(new_database, "format-1-busy.db");
    let engine = engine_at(&address);
    let before = dump(&mut *engine.connect().unwrap(), false);
    let cut = Migration { statements: "SELECT 1", finish: |_| Err(StoreError::Failed("killed".into())) };
    assert!(schema::migrate(&*engine, &mut *engine.connect().unwrap(), &[MIGRATIONS, &[cut]].concat()).is_err());
    assert_eq!(format_at(&address), 1);
    assert!(dump(&mut *engine.connect().unwrap(), false) == before);
    assert_eq!(all_entries(&Store::open(&address, Missing::Create).unwrap()).len(), 24);
}

fn a_newer_format_is_refused(new_database: NewDatabase) {
    let address = new_database();
    assert!(Store::open_to_read(&address).unwrap().is_missing());
    assert!(Store::open(&address, Missing::TreatAsEmpty).unwrap().is_missing());
    assert_eq!(format_at(&address), 0, "neither made a store");

    let engine = engine_at(&address);
    let later = Migration { statements: "CREATE TABLE later (a {bytes})", finish: |_| Ok(()) };
    schema::migrate(&*engine, &mut *engine.connect().unwrap(), &[MIGRATIONS, &[later]].concat()).unwrap();
    assert!(matches!(Store::open(&address, Missing::Create), Err(StoreError::Newer { found: 3, known: 2 })));
    assert!(matches!(Store::open_to_read(&address), Err(StoreError::Newer { .. })));
}
