//! What the journal keeps when room is short, and the gate's sample.

use super::*;

const LIMIT: u64 = 400_000;

pub fn suite(new_database: NewDatabase) {
    let fixture = Fixture::new(new_database);
    fixture.store.set_journal_limit(LIMIT).unwrap();
    let rare = Entry { answer: r#"{"decision":{"reason":"rare"},"effects":[]}"#.into(), ..decide(noise(0, 100)) };
    fixture.store.record(vec![rare.clone()]).unwrap();
    for seed in 0..3 {
        turn(&fixture, "stopped", SubjectState::Stopped, noise(seed, 3000));
    }

    routine_calls_go_oldest_first(&fixture);
    a_busy_subject_erases_its_own_past_and_keeps_its_bases(&fixture);
    subjects_that_have_ended_make_way(&fixture);
    assert_eq!(fixture.entries("stopped").len(), 3);
    assert!(fixture.entries("").iter().all(|entry| entry.snapshot != rare.snapshot));
    assert!(fixture.store.snapshots_for_gate("p").unwrap().snapshots.contains(&rare.snapshot));

    let fixture = Fixture::new(new_database);
    a_failure_that_repeats_is_a_turning_point_once_an_hour(&fixture);
    changes_of_plugin_keep_to_their_own_room(&fixture);
}

fn decide(snapshot: String) -> Entry {
    Entry { snapshot: snapshot.into(), ..Entry::new(EntryKind::Decide, "p", "digest") }
}

fn turn(fixture: &Fixture, subject: &str, state: SubjectState, snapshot: String) {
    let journal = &[Entry { at: fixture.store.now(), ..turning_point(subject, snapshot) }];
    fixture.commit(subject, Tick { state: Some(state), journal, ..Tick::default() });
    assert_within_limit(fixture);
}

fn assert_within_limit(fixture: &Fixture) {
    let stored = fixture.number("SELECT CAST(sum(size) AS BIGINT) FROM rollgate_journal");
    assert_eq!(fixture.store.journal_size().unwrap(), (stored, LIMIT));
    assert!(stored <= LIMIT, "{stored}");
}

fn routine_calls_go_oldest_first(fixture: &Fixture) {
    let calls = |seeds: std::ops::Range<u64>| seeds.map(|seed| decide(noise(seed, 4000))).collect::<Vec<_>>();
    for batch in 0..20 {
        assert_eq!(fixture.store.record(calls(batch * 10..batch * 10 + 10)).unwrap(), 0);
        assert_within_limit(fixture);
    }
    assert!(fixture.store.journal_size().unwrap().0 > LIMIT * 3 / 4, "they use what turning points leave");
    let kept = fixture.entries("");
    let latest = calls(200 + 3 - kept.len() as u64..200);
    assert!(kept[3..].iter().map(|entry| &entry.snapshot).eq(latest.iter().map(|entry| &entry.snapshot)));
    let newest_first = fixture.store.journal(Filter::default(), Order::NewestFirst).unwrap().map(Result::unwrap);
    assert!(newest_first.eq(kept.into_iter().rev()));
    assert!(fixture.store.record(calls(0..50)).unwrap() >= 25, "one write takes a quarter at most");
}

fn a_busy_subject_erases_its_own_past_and_keeps_its_bases(fixture: &Fixture) {
    let mut parts: Vec<String> = (0..40).map(|seed| noise(seed, 1000)).collect();
    let mut snapshots = Vec::new();
    for tick in 0..100 {
        parts[tick % 40] = noise(1000 + tick as u64, 1000);
        snapshots.push(parts.concat());
        turn(fixture, "busy", SubjectState::Working, parts.concat());
    }
    let kept = fixture.entries("busy");
    assert!((15..100).contains(&kept.len()), "{} entries; 7 would fit whole", kept.len());
    assert!(kept.iter().all(|entry| snapshots.iter().any(|snapshot| entry.snapshot == snapshot)));
    assert_eq!(kept[kept.len() - 1].snapshot, snapshots[99]);

    turn(fixture, "huge", SubjectState::Working, noise(0, LIMIT as usize / 2));
    assert!(fixture.entries("huge")[0].snapshot.is_empty());
}

fn subjects_that_have_ended_make_way(fixture: &Fixture) {
    let standing = Standing { state: SubjectState::Stopped, since: 1, reason: "why".into() };
    fixture.store.note_steps(&[Report { policy: "p", subject: "stepped".into(), standing }]).unwrap();
    fixture.store.record(vec![turning_point("stepped", noise(500, 3900))]).unwrap();
    for seed in 0..120 {
        fixture.advance(HOUR);
        turn(fixture, &format!("ended-{seed}"), SubjectState::Settled, noise(seed, 3900));
    }
    assert_eq!(["ended-0", "ended-119"].map(|name| fixture.entries(name).len()), [0, 1]);
    assert_eq!(fixture.entries("stepped").len(), 1, "a stopped subject of `step` has not ended");
    let busy = fixture.number("SELECT size FROM rollgate_histories WHERE subject = 'busy'");
    assert!(busy > LIMIT / 3, "{busy}");
}

fn a_failure_that_repeats_is_a_turning_point_once_an_hour(fixture: &Fixture) {
    let failure = |kind: &str, minute: u64| {
        let entry = Entry::new(EntryKind::Error, "p", "digest").with("error", serde_json::json!({"kind": kind}));
        Entry { subject: "s".into(), at: DAY + minute * 60_000, ..entry }
    };
    fixture.store.record(vec![failure("fault", 0), failure("fault", 1)]).unwrap();
    for (kind, minute) in [("fault", 2), ("forbidden", 3), ("fault", 4), ("fault", 61)] {
        fixture.store.record(vec![failure(kind, minute)]).unwrap();
    }
    let turns: Vec<bool> = fixture.entries("s").iter().map(|entry| entry.is_turning_point).collect();
    assert_eq!(turns, [true, false, false, true, false, true]);
}

fn changes_of_plugin_keep_to_their_own_room(fixture: &Fixture) {
    for _ in 0..15 {
        let change = [Entry::new(EntryKind::Swap, "p", "digest").with("message", "x".repeat(100_000))];
        fixture
            .store
            .write(|sql| crate::store::journal::append(sql, &crate::store::journal::pack_all(&change)))
            .unwrap();
    }
    let unnamed_reset = Entry::new(EntryKind::Reset, "p", "").with("message", "x".repeat(100_000));
    fixture.store.record(vec![unnamed_reset]).unwrap();
    assert_eq!(fixture.number("SELECT count(*) FROM rollgate_journal WHERE kind = 'swap'"), 10);
    assert_eq!(fixture.entries("s").len(), 6);
}
