//! Idempotency keys.

use super::*;

const KEY_BYTES: &str = "SELECT CAST(coalesce(sum(length(answer)), 0) AS BIGINT) FROM rollgate_keys";
const KEY_ROWS: &str = "SELECT count(*) FROM rollgate_keys";

pub fn suite(new_database: NewDatabase) {
    each_key_gets_its_own_answer_for_a_day(&Fixture::new(new_database));
    keys_are_bounded_and_each_subject_keeps_its_last(&Fixture::new(new_database));
    a_backlog_goes_in_bounded_steps(&Fixture::new(new_database));
}

fn first_answer(fixture: &Fixture, subject: &str, key: &str) -> Option<String> {
    let first = fixture.store.first_use(&fixture.subject(subject), key).unwrap()?;
    assert_eq!(first.request, format!("body of {key}"));
    Some(String::from_utf8(first.answer).unwrap())
}

fn commit(fixture: &Fixture, subject: &str, key: &str, answer: &str) {
    fixture.commit(subject, Tick { key: Some(key), answer: answer.as_bytes(), ..Tick::default() });
    fixture.advance(5000);
}

fn each_key_gets_its_own_answer_for_a_day(fixture: &Fixture) {
    // Ten ticks in a row have the same answer but for two numbers.
    let answer = |tick: u64| format!(r#"{{"revision":{tick},{}"recheck":{}}}"#, noise(tick / 10, 20_000), 600 - tick);
    for tick in 0..30 {
        commit(fixture, "s", &tick.to_string(), &answer(tick));
    }
    for tick in 0..30 {
        assert_eq!(first_answer(fixture, "s", &tick.to_string()), Some(answer(tick)), "key {tick}");
    }
    assert!(fixture.number(KEY_BYTES) < 42_000, "two former bases, and a few bytes for each key");

    fixture.advance(DAY);
    assert_eq!(["0", "29"].map(|key| first_answer(fixture, "s", key)), [None, None]);
    commit(fixture, "s", "0", "again");
    assert_eq!(first_answer(fixture, "s", "0").unwrap(), "again");
    fixture.advance(HOUR);
    fixture.store.maintain().unwrap();
    assert!(fixture.number(KEY_ROWS) <= 2);
}

fn keys_are_bounded_and_each_subject_keeps_its_last(fixture: &Fixture) {
    fixture.store.set_journal_limit(1 << 20).unwrap();
    commit(fixture, "quiet", "earlier", "one");
    commit(fixture, "quiet", "last", "two");
    let answers = [noise(0, 200_000), noise(1, 200_000)];
    for tick in 0..30 {
        commit(fixture, "busy", &tick.to_string(), &answers[tick % 2]);
        assert!(fixture.number(KEY_BYTES) <= fixture.store.limits().key_bytes());
    }
    assert_eq!(["earlier", "last"].map(|key| first_answer(fixture, "quiet", key)), [None, Some("two".into())]);
    assert_eq!(["0", "20"].map(|key| first_answer(fixture, "busy", key)), [None, Some(answers[0].clone())]);
}

/// As after a pause, or the migration of a store whose keys knew no limit.
fn a_backlog_goes_in_bounded_steps(fixture: &Fixture) {
    let fill = "WITH RECURSIVE numbers (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < 20000)
                INSERT INTO rollgate_keys (policy, subject, name, at, request, revision, answer)
                SELECT 'p', 'paused', CAST(n AS TEXT), n, '', n, $1 FROM numbers";
    fixture.store.write(|sql| sql.execute(fill, &[sql::Param::Bytes(b"answer")])).unwrap();
    commit(fixture, "s", "k", "answer");
    assert!((15_000..20_000).contains(&fixture.number(KEY_ROWS)));
    (0..10).for_each(|_| fixture.store.maintain().unwrap());
    assert_eq!(fixture.number(KEY_ROWS), 1);
}
