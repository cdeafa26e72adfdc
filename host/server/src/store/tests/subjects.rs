//! Commits, and a subject's life.

use super::*;
use std::time::Duration;

pub fn suite(new_database: NewDatabase) {
    let fixture = Fixture::new(new_database);
    a_commit_is_conditional_and_whole(&fixture);
    one_of_many_writers_wins_each_revision(&fixture);
    a_memory_comes_back_through_deltas_and_new_bases(&fixture);
    a_commit_cannot_land_on_a_namesake(&fixture);
    only_a_settled_subject_without_calls_expires(&Fixture::new(new_database));
    stepped_subjects_are_listed_with_the_stored_ones_and_bounded(&Fixture::new(new_database));
}

fn stepped_subjects_are_listed_with_the_stored_ones_and_bounded(fixture: &Fixture) {
    use SubjectState::{Stopped, Working};
    let store = &fixture.store;
    fixture.commit("stored", Tick { state: Some(Working), ..Tick::default() });
    let policy: &str = store.summaries(Selection::default(), 1).unwrap().remove(0).policy.leak();
    let report = |subject: &str, state, since, reason: &str| Report {
        policy,
        subject: subject.into(),
        standing: Standing { state, since, reason: reason.into() },
    };
    store.note_steps(&[report("stepped", Stopped, 1, "failed"), report("stored", Stopped, 1, "hidden")]).unwrap();
    store.note_steps(&[report("stepped", Stopped, 2, "still")]).unwrap();
    let listed = store.summaries(Selection::default(), 10).unwrap();
    assert_eq!(listed.iter().map(|subject| subject.revision).collect::<Vec<_>>(), [0, 1]);
    assert_eq!(listed[0].standing, Standing { state: Stopped, since: 1, reason: "still".into() });

    let flood: Vec<_> = (0..10_000).map(|number| report(&number.to_string(), Working, 10 + number, "")).collect();
    store.note_steps(&flood).unwrap();
    assert_eq!(store.latest_in_state(Stopped, 10).unwrap(), listed[..1]);
    assert_eq!(["1", "2"].map(|name| store.summary(policy, name).unwrap().is_some()), [false, true]);
    assert_eq!(store.count_subjects().unwrap()[&(policy.into(), "working".into())], 9_999);
}

fn a_commit_is_conditional_and_whole(fixture: &Fixture) {
    let (store, name) = (&fixture.store, "é'; --$1");
    let journal = &[turning_point(name, noise(0, 1000))];
    let tick = Tick { memory: b"first", answer: b"answer", journal, ..Tick::default() };
    fixture.commit(name, tick);
    let first = fixture.subject(name);
    fixture.commit(name, Tick { memory: b"second", journal: &[], ..tick });
    for before in [None, Some(&first)] {
        let lost = Tick { memory: b"lost", key: Some("lost"), ..tick };
        assert!(matches!(commit_on(store, name, before, lost), Err(StoreError::Conflict)));
    }
    assert!(store.check_writable().is_ok(), "a conflict is no outage");

    let subject = fixture.subject(name);
    assert_eq!((subject.revision, &*subject.memory, &*subject.marks), (2, &b"second"[..], &b"marks"[..]));
    assert_eq!(subject.last_answer().unwrap(), b"answer");
    assert_eq!(store.first_use(&subject, "lost").unwrap(), None);
    assert!(store.subject("other", name).unwrap().is_none());
    let [stored] = fixture.entries(name).try_into().unwrap();
    assert_eq!(stored, Entry { id: stored.id, ..journal[0].clone() });
}

fn one_of_many_writers_wins_each_revision(fixture: &Fixture) {
    let write = || {
        let (store, mut won) = (Store::open(&fixture.address, Missing::Create).unwrap(), Vec::new());
        while won.len() < 10 {
            let before = store.subject("p", "raced").unwrap();
            match commit_on(&store, "raced", before.as_ref(), Tick::default()) {
                Err(StoreError::Conflict) => {}
                result => won.push(result.map(|()| before.map_or(1, |before| before.revision + 1)).unwrap()),
            }
        }
        won
    };
    let mut won =
        std::thread::scope(|scope| [(); 4].map(|()| scope.spawn(write)).map(|writer| writer.join().unwrap())).concat();
    won.sort();
    assert_eq!(won, (1..=40).collect::<Vec<_>>());
}

fn a_memory_comes_back_through_deltas_and_new_bases(fixture: &Fixture) {
    let mut parts: Vec<String> = (0..20).map(|seed| noise(seed, 500)).collect();
    let mut bases = std::collections::HashSet::new();
    for changed in 0..20 {
        parts[changed] = noise(100 + changed as u64, 500);
        fixture.commit("drifting", Tick { memory: parts.concat().as_bytes(), ..Tick::default() });
        let subject = fixture.subject("drifting");
        assert_eq!(subject.memory, parts.concat().as_bytes());
        bases.insert(subject.memory_base);
    }
    assert!((2..10).contains(&bases.len()), "{} bases", bases.len());
}

fn a_commit_cannot_land_on_a_namesake(fixture: &Fixture) {
    let store = &fixture.store;
    fixture.commit("reborn", Tick { key: Some("old"), ..Tick::default() });
    let (old, summary) = (fixture.subject("reborn"), store.summary("p", "reborn").unwrap().unwrap());
    store.forget(&summary, "gone").unwrap();
    fixture.commit("reborn", Tick::default());
    assert!(matches!(commit_on(store, "reborn", Some(&old), Tick::default()), Err(StoreError::Conflict)));
    assert!(matches!(store.forget(&summary, "again"), Err(StoreError::Conflict)));
    assert_eq!(store.first_use(&fixture.subject("reborn"), "old").unwrap(), None);
}

fn only_a_settled_subject_without_calls_expires(fixture: &Fixture) {
    let store = &fixture.store;
    let names = |selection| store.summaries(selection, 10).unwrap().into_iter().map(|it| it.name).collect::<Vec<_>>();
    let settled = Tick { state: Some(SubjectState::Settled), ..Tick::default() };
    for &state in SubjectState::ALL {
        fixture.commit(state.name(), Tick { state: Some(state), ..Tick::default() });
    }
    fixture.advance(400 * DAY);
    store.maintain().unwrap();
    assert_eq!(names(Selection { state: Some(SubjectState::Settled), ..Selection::default() }), ["settled"]);

    fixture.commit("called", settled);
    store.set_settled_lifetime(Some(Duration::from_millis(DAY))).unwrap();
    store.maintain().unwrap();
    assert_eq!(names(Selection::default()), ["called", "stopped", "stuck", "working"]);
    assert_eq!(names(Selection { after: Some(("p", "stopped")), ..Selection::default() }), ["stuck", "working"]);
    assert_eq!(fixture.entries("settled")[0].detail["message"], "settled, and no call for 1day");
    assert_eq!(fixture.number("SELECT count(*) FROM rollgate_documents WHERE subject = 'settled'"), 0);
}

/// Another connection locks every row there is but those of this subject, and the commit still goes through.
#[cfg(feature = "postgres")]
pub fn a_commit_waits_for_no_other_subject(new_database: NewDatabase) {
    let fixture = Fixture::new(new_database);
    let commit = |name: &str, key| {
        let journal = &[turning_point(name, String::new()), Entry::new(EntryKind::Apply, "p", "digest")];
        let answer = noise(fixture.store.now(), 1000);
        let (memory, answer) = (answer.as_bytes(), answer.as_bytes());
        fixture.commit(name, Tick { memory, answer, key: Some(key), journal, state: None });
        fixture.advance(1);
    };
    commit("theirs", "1");
    commit("ours", "1");

    let mut other = fixture.store.engine.connect().unwrap();
    other.batch("BEGIN").unwrap();
    let tables = "SELECT CAST(tablename AS TEXT) FROM pg_tables WHERE schemaname = 'public'";
    for mut row in other.query(tables, &[]).unwrap() {
        let table = row.text().unwrap();
        other
            .batch(&format!("SELECT 1 FROM {table} AS t WHERE CAST(t AS TEXT) NOT LIKE '%,ours,%' FOR UPDATE"))
            .unwrap();
    }
    commit("ours", "2");
    other.batch("COMMIT").expect("the locks were held throughout");
    assert_eq!(fixture.subject("ours").revision, 2);
}
