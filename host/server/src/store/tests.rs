//! One suite for both engines.

#[cfg(feature = "postgres")]
#[path = "../../../cli/tests/cli/harness/postgres.rs"]
mod server;
mod versions;

use super::*;
use bytes::Bytes;

fn suite(address: &str) {
    let store = Store::open(address, Missing::Create).unwrap();
    a_commit_is_conditional_and_whole(&store);
    one_of_many_writers_wins_each_revision(address);
    keys_expire(&store);
    the_journal_prunes_its_oldest_calls_alone(&store);
    versions::suite(&store);
    migrations_are_whole_and_a_newer_format_is_refused(&store, address);
}

#[test]
fn on_sqlite() {
    let folder = tempfile::tempdir().unwrap();
    suite(folder.path().join("store.db").to_str().unwrap());
}

#[test]
#[cfg(feature = "postgres")]
#[ignore = "needs PostgreSQL; run ./dev test"]
fn on_postgresql() {
    let postgres = server::Postgres::new();
    suite(&postgres.url());
}

fn entry(kind: EntryKind, subject: &str) -> Entry {
    let snapshot = Bytes::from("[1, 2, 3], ".repeat(1000));
    Entry { subject: subject.into(), snapshot, ..Entry::new(kind, "p", "digest").with("text", "'\0\"") }
}

fn commit(store: &Store, subject: &str, revision: u64, key: Option<&str>) -> Result<()> {
    let (key, journal) = (key.map(|name| Key { name, request: "body".into() }), &[entry(EntryKind::Apply, subject)]);
    let (memory, answer) = (&revision.to_le_bytes(), Some(&b"answer"[..]));
    store.commit(&Commit { policy: "p", subject, revision, memory, answer, key: key.as_ref(), journal })
}

fn entries(store: &Store, subject: &str) -> Vec<Entry> {
    store.journal(Filter { subject, ..Filter::default() }, Order::From(0)).unwrap().map(Result::unwrap).collect()
}

fn a_commit_is_conditional_and_whole(store: &Store) {
    let name = "é'; --$1";
    commit(store, name, 1, Some("k")).unwrap();
    for (revision, key) in [(1, None), (3, None), (2, Some("k"))] {
        assert!(matches!(commit(store, name, revision, key), Err(StoreError::Conflict)));
    }
    assert_eq!(store.subject("p", name).unwrap().unwrap().memory, 1_u64.to_le_bytes());
    assert_eq!(store.subject("other", name).unwrap(), None);
    let [stored] = entries(store, name).try_into().unwrap();
    assert_eq!(stored, Entry { id: stored.id, at: stored.at, ..entry(EntryKind::Apply, name) });

    let journal = &[entry(EntryKind::Reset, name)];
    store
        .commit(&Commit { policy: "p", subject: name, revision: 2, memory: b"reset", answer: None, key: None, journal })
        .unwrap();
    let (subject, answer) = store.subject_in_full("p", name).unwrap().unwrap();
    assert_eq!((subject.revision, &*subject.memory, &*answer), (2, &b"reset"[..], &b"answer"[..]));
}

fn one_of_many_writers_wins_each_revision(address: &str) {
    let write = || {
        let store = Store::open(address, Missing::Create).unwrap();
        let won = |revision: &u64| match commit(&store, "raced", *revision, None) {
            Err(StoreError::Conflict) => false,
            result => result.map(|()| true).unwrap(),
        };
        (1..=40).filter(won).collect::<Vec<_>>()
    };
    let mut won =
        std::thread::scope(|scope| [(); 4].map(|()| scope.spawn(write)).map(|it| it.join().unwrap())).concat();
    won.sort();
    assert_eq!(won, (1..=40).collect::<Vec<_>>());
}

fn keys_expire(store: &Store) {
    commit(store, "keyed", 1, Some("k")).unwrap();
    assert_eq!(store.first_use("p", "keyed", "k", now()).unwrap(), Some(("body".into(), 1, b"answer".into())));
    assert_eq!(store.first_use("p", "keyed", "k", now() + subjects::KEY_LIFETIME + 1).unwrap(), None);
    store.write(|sql| sql.batch("UPDATE rollgate_keys SET at = 1")).unwrap();
    commit(store, "keyed", 2, Some("k")).unwrap();
    assert_eq!(store.read(|sql| sql.number("SELECT count(*) FROM rollgate_keys", &[])).unwrap(), 1);
}

fn the_journal_prunes_its_oldest_calls_alone(store: &Store) {
    assert_eq!(entries(store, "raced").len(), 40);
    store.set_journal_limit(10_000).unwrap();
    for _ in 0..20 {
        assert_eq!(store.record(&vec![entry(EntryKind::Decide, "flood"); 7]).unwrap(), 0);
        assert!(store.journal_size().unwrap().0 <= 10_000);
    }
    assert!(store.record(&vec![entry(EntryKind::Decide, "flood"); 100]).unwrap() > 60);
    let kept = entries(store, "");
    assert_eq!(kept[0].kind, EntryKind::Reset);
    assert!(kept.len() > 20, "11 kB each, so they must be compressed");
    assert!(kept[1..].iter().all(|entry| entry.subject == "flood"));
    let newest_first = store.journal(Filter::default(), Order::NewestFirst).unwrap().map(Result::unwrap);
    assert!(newest_first.eq(kept.into_iter().rev()));
    let sum = "SELECT CAST(sum(size) AS BIGINT) FROM rollgate_journal WHERE shelf = 'calls'";
    assert_eq!(store.read(|sql| sql.number(sum, &[])).unwrap(), store.journal_size().unwrap().0);
    assert_eq!(store.subject("p", "raced").unwrap().unwrap().revision, 40);
}

fn migrations_are_whole_and_a_newer_format_is_refused(store: &Store, address: &str) {
    let migrate = |more: &[&str]| {
        schema::migrate(&*store.engine, &mut *store.engine.connect().unwrap(), &[schema::MIGRATIONS, more].concat())
    };
    let later = "CREATE TABLE later (a {bytes})";
    assert!(migrate(&[later, "NOT SQL"]).is_err());
    assert!(Store::open(address, Missing::Create).is_ok());
    migrate(&[later]).unwrap();
    assert_eq!(store.subject("p", "raced").unwrap().unwrap().revision, 40);
    assert!(matches!(Store::open(address, Missing::Create), Err(StoreError::Newer { .. })));
}
