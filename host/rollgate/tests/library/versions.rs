//! The state machine for versions: its rules one by one, and then under commands that race.

use proptest::collection::vec;
use proptest::prelude::*;
use rollgate::Tunable;
use rollgate::swap::{AutomaticRollback, Change, Command, CommandError, Digest, Selector, Versioned, Versions};
use serde::{Deserialize, Serialize};
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::time::{Duration, SystemTime};

const START: SystemTime = SystemTime::UNIX_EPOCH;
const HOUR: Duration = Duration::from_secs(3600);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Version {
    digest: Digest,
    tunables: Vec<Tunable>,
}

impl Versioned for Version {
    fn digest(&self) -> &str {
        self.digest.as_str()
    }

    fn tunables(&self) -> &[Tunable] {
        &self.tunables
    }
}

fn version(number: u8) -> Version {
    Version { digest: Digest::of(&[number]), tunables: Vec::new() }
}

fn builtin() -> Digest {
    Digest::of(b"built in")
}

fn by_digest(number: u8) -> Option<Selector> {
    Some(version(number).digest.short().parse().unwrap())
}

fn run(versions: &mut Versions<Version>, command: Command<Version>) -> Result<Change, CommandError> {
    versions.run(command, builtin().as_str(), START)
}

fn after_swaps(numbers: impl IntoIterator<Item = u8>) -> Versions<Version> {
    let mut versions = Versions::default();
    for number in numbers {
        assert_eq!(run(&mut versions, Command::Swap { version: version(number), from: None }), Ok(Change::Swapped));
    }
    versions
}

fn strikes<const N: usize>(versions: &mut Versions<Version>, rollback: AutomaticRollback) -> [Change; N] {
    let strike = versions.strike_command(rollback, START).unwrap();
    std::array::from_fn(|_| run(versions, strike.clone()).unwrap())
}

fn numbers<'a>(versions: impl IntoIterator<Item = &'a Version>) -> Vec<u8> {
    versions.into_iter().map(|given| (0..).find(|number| version(*number) == *given).unwrap()).collect()
}

#[test]
fn after_an_automatic_rollback_the_next_must_name_a_version() {
    let mut versions = after_swaps([1, 2]);
    assert_eq!(
        strikes(&mut versions, AutomaticRollback::On),
        [Change::Struck, Change::Struck, Change::RolledBackAutomatically]
    );
    run(&mut versions, Command::Shadow { version: version(3), from: None }).unwrap();
    let mut rollback = |from| run(&mut versions, Command::Rollback { from, to: None });
    assert_eq!(rollback(None), Err(CommandError::AlreadyRolledBack));
    assert_eq!(rollback(by_digest(2)), Err(CommandError::NotActive));
    assert_eq!(rollback(by_digest(1)), Ok(Change::RolledBack));
    assert_eq!(rollback(None), Err(CommandError::NothingToRollBack));
    assert_eq!(numbers(versions.rolled_back()), [1, 2]);
}

#[test]
fn a_rollback_reaches_any_version_that_is_kept() {
    let mut versions = after_swaps(1..=12);
    assert_eq!(numbers(versions.history()), [11, 10, 9, 8, 7, 6, 5, 4]);
    let mut return_to = |to| (run(&mut versions, Command::Rollback { from: None, to }), numbers(versions.active()));
    assert_eq!(return_to(by_digest(3)), (Err(CommandError::NotKept), vec![12]));
    assert_eq!(return_to(by_digest(5)), (Ok(Change::RolledBack), vec![5]));
    assert_eq!(return_to(by_digest(5)), (Ok(Change::Nothing), vec![5]));
    assert_eq!(return_to(by_digest(11)), (Ok(Change::RolledBack), vec![11]));
    assert_eq!(return_to(None), (Ok(Change::RolledBack), vec![5]));
    assert_eq!(return_to(Some(builtin().as_str().parse().unwrap())), (Ok(Change::RolledBack), vec![]));
    assert_eq!(numbers(versions.rolled_back()), [4, 5, 11, 6, 7, 8, 9, 10, 12]);
}

#[test]
fn a_prefix_that_two_digests_share_names_neither() {
    let mut versions = Versions::default();
    for digit in ["1", "2", "3"] {
        let digest = format!("abcdef01{}", digit.repeat(56)).parse().unwrap();
        run(&mut versions, Command::Swap { version: Version { digest, tunables: vec![] }, from: None }).unwrap();
    }
    let mut return_to = |to: &str| run(&mut versions, Command::Rollback { from: None, to: Some(to.parse().unwrap()) });
    assert_eq!(return_to("abcdef01"), Err(CommandError::Ambiguous));
    assert_eq!(return_to("SHA256:ABCDEF011"), Ok(Change::RolledBack));
    for text in ["abcdef0", "sha256:", "ghijklmn", &"a".repeat(65)] {
        assert!(text.parse::<Selector>().is_err(), "{text}");
    }
}

#[test]
fn the_third_strike_does_only_what_it_may() {
    use Change::{Nothing, RollbackWithheld, RolledBackAutomatically, Struck};
    let withheld = [Struck, Struck, RollbackWithheld, Nothing];
    assert_eq!(strikes(&mut after_swaps([1]), AutomaticRollback::NotToBuiltin), withheld);
    let mut versions = after_swaps([1, 2]);
    assert_eq!(strikes(&mut versions, AutomaticRollback::Off), withheld);
    assert_eq!(strikes(&mut versions, AutomaticRollback::NotToBuiltin), [RolledBackAutomatically]);
    assert_eq!(versions.strikes(START), None, "the predecessor is not on probation");
}

#[test]
fn the_order_of_tunables_makes_no_new_version() {
    let mut versions = Versions::default();
    let mut swap = |names: [&str; 2]| {
        let version = Version { tunables: names.map(|name| Tunable::new(name, "1")).into(), ..version(1) };
        run(&mut versions, Command::Swap { version, from: None }).unwrap()
    };
    assert_eq!(
        [swap(["a", "b"]), swap(["b", "a"]), swap(["a", "c"])],
        [Change::Swapped, Change::Nothing, Change::Swapped]
    );
}

#[test]
#[expect(deprecated)]
fn the_released_lineup_works_as_it_did() {
    let mut lineup = rollgate::swap::Lineup::default();
    (1..=20).for_each(|version| lineup.swap(version, START));
    assert_eq!(lineup.history().copied().collect::<Vec<_>>(), [19, 18, 17, 16, 15, 14, 13, 12]);
    let next_day = START + 24 * HOUR;
    assert_eq!(
        [next_day, next_day, next_day, START, START, START].map(|at| lineup.strike(at)),
        [None, None, None, None, None, Some(20)]
    );
    assert_eq!([START; 3].map(|at| lineup.strike(at)), [None; 3], "the predecessor is not on probation");
    assert_eq!(lineup.set_shadow(Some(30)), None);
    assert!(lineup.promote(START));
    assert_eq!([lineup.rollback(), lineup.active().copied()], [Some(30), Some(19)]);
}

/// What an operator or a replica means to do.
#[derive(Clone, Debug)]
enum Intent {
    Swap(u8),
    Shadow(u8),
    Promote,
    DropShadow,
    Rollback,
    RollbackTo(u8),
    BlindRollback,
    Strike(AutomaticRollback),
}

/// One command's arrival. Its sender looked at the state `delay` arrivals ago, so others have come between.
#[derive(Clone, Debug)]
struct Arrival {
    intent: Intent,
    delay: usize,
    hours_later: u32,
}

fn arrivals() -> impl Strategy<Value = Vec<Arrival>> {
    use AutomaticRollback::{NotToBuiltin, Off, On};
    let intent = prop_oneof![
        5 => (0..14_u8).prop_map(Intent::Swap),
        2 => (0..14_u8).prop_map(Intent::Shadow),
        1 => Just(Intent::Promote),
        1 => Just(Intent::DropShadow),
        1 => Just(Intent::Rollback),
        1 => (0..14_u8).prop_map(Intent::RollbackTo),
        2 => Just(Intent::BlindRollback),
        12 => proptest::sample::select(vec![On, NotToBuiltin, Off]).prop_map(Intent::Strike),
    ];
    let delay = prop_oneof![2 => Just(0), 1 => 1..6_usize];
    let hours_later = prop_oneof![30 => Just(0), 1 => Just(25)];
    vec(
        (intent, delay, hours_later).prop_map(|(intent, delay, hours_later)| Arrival { intent, delay, hours_later }),
        150,
    )
}

/// The command of a sender who saw `seen`.
fn command(intent: &Intent, seen: &Versions<Version>) -> Option<Command<Version>> {
    let from = Some(seen.active().map_or(Selector::BUILTIN, Selector::of));
    let shadow = seen.shadow().map(Selector::of);
    Some(match *intent {
        Intent::Swap(number) => Command::Swap { version: version(number), from },
        Intent::Shadow(number) => Command::Shadow { version: version(number), from },
        Intent::Promote => Command::Promote { shadow: Some(shadow?) },
        Intent::DropShadow => Command::DropShadow { shadow: Some(shadow?) },
        Intent::Rollback => Command::Rollback { from, to: None },
        Intent::RollbackTo(number) => Command::Rollback { from, to: by_digest(number) },
        Intent::BlindRollback => Command::Rollback { from: None, to: None },
        Intent::Strike(rollback) => seen.strike_command(rollback, START)?,
    })
}

/// What someone knows who reads only the changes that came out, as a journal holds them.
#[derive(Default)]
struct Witness {
    last_move: Option<Change>,
    moved_at_hour: u32,
    strikes: u32,
}

fn race(arrivals: Vec<Arrival>, outcomes: &mut BTreeSet<String>) {
    let mut states = vec![Versions::<Version>::default()];
    let (mut hour, mut witness) = (0, Witness::default());
    for Arrival { intent, delay, hours_later } in arrivals {
        hour += hours_later;
        let before = states.last().unwrap();
        let seen = &states[states.len().saturating_sub(delay + 1)];
        let Some(command) = command(&intent, seen) else { continue };
        // Through JSON, as a server's state goes through its store.
        let mut after: Versions<Version> = serde_json::from_value(serde_json::json!(before)).unwrap();
        let result = after.run(command, builtin().as_str(), START + hour * HOUR);
        outcomes.insert(format!("{result:?}"));

        let saw_the_truth = match intent {
            Intent::Promote | Intent::DropShadow => seen.shadow() == before.shadow(),
            Intent::BlindRollback => witness.last_move != Some(Change::RolledBackAutomatically),
            Intent::Strike(_) => seen.active() == before.active() && seen.history().next() == before.history().next(),
            _ => seen.active() == before.active(),
        };
        assert!(saw_the_truth || result.is_err(), "{intent:?} acted on a version that its sender did not mean");
        let Ok(change) = result else {
            assert_eq!(&after, before, "a refusal changes nothing");
            continue;
        };

        let expected_active = match (change, &intent) {
            (Change::Swapped, Intent::Swap(number)) | (Change::RolledBack, Intent::RollbackTo(number)) => {
                Some(version(*number))
            }
            (Change::Promoted, _) => before.shadow().cloned(),
            (Change::RolledBack | Change::RolledBackAutomatically, _) => before.history().next().cloned(),
            _ => before.active().cloned(),
        };
        assert_eq!(after.active(), expected_active.as_ref(), "{intent:?} gave {change:?}");

        if let Intent::Strike(rollback) = intent {
            witness.strikes += 1;
            assert!(hour < witness.moved_at_hour + 24, "a strike counted after probation");
            let is_allowed = rollback == AutomaticRollback::On
                || rollback == AutomaticRollback::NotToBuiltin && before.history().next().is_some();
            assert_eq!(change == Change::RolledBackAutomatically, witness.strikes >= 3 && is_allowed);
        }
        if let (Some(left), true) = (before.active(), after.active() != before.active()) {
            assert!(after.history().chain(after.rolled_back()).any(|kept| kept == left), "{change:?} lost a version");
        }
        if matches!(change, Change::Swapped | Change::Promoted | Change::RolledBack | Change::RolledBackAutomatically) {
            assert_ne!(after.active(), before.active());
            witness = Witness { last_move: Some(change), moved_at_hour: hour, strikes: 0 };
        }
        let stack: Vec<_> = after.active().into_iter().chain(after.history()).collect();
        assert!(stack.windows(2).all(|pair| pair[0] != pair[1]), "a version follows itself");
        assert!(stack.len() <= 9 && after.rolled_back().count() <= 9);
        states.push(after);
    }
}

#[test]
fn racing_commands_act_only_on_what_their_senders_saw_and_lose_no_version() {
    let outcomes = RefCell::default();
    let check = |arrivals| {
        race(arrivals, &mut outcomes.borrow_mut());
        Ok(())
    };
    crate::properties::runner(100).run(&arrivals(), check).unwrap();
    // Every change, and every error but `NoShadow` and `Ambiguous`, which need commands of another form.
    assert_eq!(outcomes.borrow().len(), 15, "{outcomes:?}");
}
