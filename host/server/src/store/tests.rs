//! One suite for both engines.

mod journal;
mod keys;
mod migration;
#[cfg(feature = "postgres")]
#[path = "../../../cli/tests/cli/harness/postgres.rs"]
mod server;
mod subjects;
mod versions;

use super::*;
use rollgate::policy::SubjectState;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

/// Makes an empty database, and gives its address.
type NewDatabase<'a> = &'a dyn Fn() -> String;

fn suite(new_database: NewDatabase) {
    subjects::suite(new_database);
    keys::suite(new_database);
    journal::suite(new_database);
    migration::suite(new_database);
    versions::suite(&Fixture::new(new_database).store);
}

#[test]
fn on_sqlite() {
    let (folder, made) = (tempfile::tempdir().unwrap(), AtomicU64::new(0));
    suite(&|| format!("{}/{}.db", folder.path().display(), made.fetch_add(1, Ordering::Relaxed)));
}

#[cfg(feature = "postgres")]
#[test]
#[ignore = "needs PostgreSQL; run ./dev test"]
fn on_postgresql() {
    let server = server::Postgres::new();
    let url = format!("{}?sslmode=disable", server.url());
    let new_database = || {
        let mut connection = postgres::Postgres::new(&url).unwrap().connect().unwrap();
        connection.batch("DROP SCHEMA public CASCADE; CREATE SCHEMA public").unwrap();
        url.clone()
    };
    suite(&new_database);
    subjects::a_commit_waits_for_no_other_subject(&new_database);
}

/// A new store, whose clock moves only when it is told to.
struct Fixture {
    store: Store,
    address: String,
    clock: Arc<AtomicU64>,
}

/// What a test's commit holds. The default changes nothing but the revision.
#[derive(Clone, Copy, Default)]
struct Tick<'a> {
    state: Option<SubjectState>,
    memory: &'a [u8],
    answer: &'a [u8],
    key: Option<&'a str>,
    journal: &'a [Entry],
}

impl Fixture {
    fn new(new_database: NewDatabase) -> Self {
        let (address, clock) = (new_database(), Arc::new(AtomicU64::new(now())));
        let shared = clock.clone();
        let store = Store::open(&address, Missing::Create).unwrap().with_clock(move || shared.load(Ordering::SeqCst));
        Self { store, address, clock }
    }

    fn advance(&self, millis: u64) {
        self.clock.fetch_add(millis, Ordering::SeqCst);
    }

    fn subject(&self, name: &str) -> Subject {
        self.store.subject("p", name).unwrap().unwrap()
    }

    /// On the subject's latest revision.
    fn commit(&self, name: &str, tick: Tick) {
        commit_on(&self.store, name, self.store.subject("p", name).unwrap().as_ref(), tick).unwrap();
    }

    fn entries(&self, subject: &str) -> Vec<Entry> {
        let filter = Filter { subject, ..Filter::default() };
        self.store.journal(filter, Order::From(0)).unwrap().map(Result::unwrap).collect()
    }

    fn number(&self, query: &'static str) -> u64 {
        self.store.read(|sql| sql.number(query, &[])).unwrap()
    }
}

fn commit_on(store: &Store, subject: &str, before: Option<&Subject>, tick: Tick) -> Result<()> {
    let key = tick.key.map(|name| Key { name, request: format!("body of {name}") });
    store.commit(&Commit {
        policy: "p",
        subject,
        before,
        standing: &Standing { state: tick.state.unwrap_or(SubjectState::Working), since: 1, reason: "why".into() },
        memory: tick.memory,
        marks: b"marks",
        answer: Some(tick.answer),
        key: key.as_ref(),
        journal: tick.journal,
    })
}

/// A list of about this many bytes that does not compress, and has nothing in common with another seed's.
fn noise(seed: u64, bytes: usize) -> String {
    let items = (0..bytes / 65).map(|item| rollgate::digest(format!("{seed} {item}").as_bytes()));
    items.map(|digest| digest.replace("sha256:", "") + ",").collect()
}

fn turning_point(subject: &str, snapshot: String) -> Entry {
    let entry = Entry::new(EntryKind::Apply, "p", "digest").with("text", "'\0\"");
    Entry { subject: subject.into(), snapshot: snapshot.into(), is_turning_point: true, ..entry }
}
