//! Days of keyed ticks on an injected clock, on subjects that come and go. The store and the process must level off.
//!
//! `./dev soak` plays 30 days on the default limits. Without `ROLLGATE_SOAK_DAYS` this is the short form, whose ticks
//! are far apart and whose limit is small. It is alone in its binary, so the process's memory is the server's.

use rollgate::input::Document;
use rollgate::json::Catalog;
use rollgate::policy::SubjectState;
use rollgate::{Limits, Sandbox};
use rollgate_server::service::Host;
use rollgate_server::service::sidecar::{Options, Sidecar};
use rollgate_server::service::subjects::Request;
use rollgate_server::store::{self, Filter, Key, Missing, Order, Selection, Store};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

const DAY: u64 = 24 * 60 * 60;
const MIB: f64 = (1 << 20) as f64;
const NODES: u64 = 40;
const BATCH: u64 = 4;
/// Rollouts under way at a time. They take turns to call.
const LANES: u64 = 3;

struct Plan {
    days: u64,
    /// Between two calls.
    tick_seconds: u64,
    /// For which a batch runs. Most of them change nothing.
    calls_per_batch: u64,
    journal_limit: Option<u64>,
}

impl Plan {
    fn from_environment() -> Self {
        match std::env::var("ROLLGATE_SOAK_DAYS") {
            Ok(days) => Self { days: days.parse().unwrap(), tick_seconds: 5, calls_per_batch: 20, journal_limit: None },
            Err(_) => Self { days: 12, tick_seconds: 720, calls_per_batch: 3, journal_limit: Some(256 << 10) },
        }
    }

    /// The subject and the snapshot of a call. The very first rollout fails, and is left stopped.
    fn call(&self, number: u64) -> (String, String) {
        let (lane, turn) = (number % LANES, number / LANES);
        let calls_per_rollout = (NODES / BATCH + 1) * self.calls_per_batch;
        let (rollout, step) = (turn / calls_per_rollout * LANES + lane, turn % calls_per_rollout);
        let (batch, has_begun) = (step / self.calls_per_batch, step % self.calls_per_batch > 0);
        let member = |node: u64| {
            let status = match node / BATCH {
                0 if rollout == 0 && batch > 0 => "erroring",
                own if own < batch => "complete",
                own if own == batch && has_begun => "in_progress",
                _ => "waiting",
            };
            let name = (rollout * NODES + node).wrapping_mul(0x9e37_79b9_7f4a_7c15);
            format!(r#"{{"name":"i-{name:016x}","status":"{status}"}}"#)
        };
        let members = (0..NODES).map(member).collect::<Vec<_>>().join(",");
        let rest = format!(r#""budget":{{"count":{BATCH}}},"settings":{{"failure_threshold":1}}"#);
        (format!("rollout-{rollout}"), format!(r#"{{"members":[{members}],{rest}}}"#))
    }
}

fn start(address: &str, plan: &Plan, clock: Arc<AtomicU64>) -> Arc<Sidecar> {
    let store = Store::open(address, Missing::Create).unwrap().with_clock(move || clock.load(Ordering::SeqCst));
    store.set_journal_limit(plan.journal_limit.unwrap_or(store.limits().journal_bytes)).unwrap();
    store.set_settled_lifetime(Some(Duration::from_secs(DAY))).unwrap();
    let mut limits = Limits::default();
    // On a busy machine, a sound plugin can miss the default deadline.
    limits.deadline = Duration::from_secs(120);
    let host = Host::new(Catalog::default(), rollgate_model::Worlds::default(), Sandbox::new(limits).unwrap(), store);
    let options = Options { record_decide: true, folder: None, required: [].into(), auto_rollback: true, keys: None };
    let sidecar = Sidecar::start(host, options).unwrap();
    while sidecar.check_ready().is_err() {
        std::thread::sleep(Duration::from_millis(20));
    }
    sidecar
}

/// At the end of a day.
#[derive(Clone, Copy)]
struct Reading {
    /// The file with its log.
    store_bytes: u64,
    /// The file once its log has been emptied into it.
    database_bytes: u64,
    resident_bytes: u64,
}

impl Reading {
    fn take(path: &Path) -> Self {
        let files = std::fs::read_dir(path.parent().unwrap()).unwrap();
        let size = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
        let pages: i64 = rusqlite::Connection::open(path).unwrap().query_row(size, [], |row| row.get(0)).unwrap();
        let status = std::fs::read_to_string("/proc/self/status").unwrap();
        let resident = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
        Self {
            store_bytes: files.map(|file| file.unwrap().metadata().unwrap().len()).sum(),
            database_bytes: pages as u64,
            resident_bytes: resident.trim().trim_end_matches(" kB").parse::<u64>().unwrap() << 10,
        }
    }
}

#[test]
fn the_store_and_the_memory_level_off() {
    let (plan, folder) = (Plan::from_environment(), tempfile::tempdir().unwrap());
    let path = folder.path().join("soak.db");
    let clock = Arc::new(AtomicU64::new(store::now()));
    let sidecar = start(path.to_str().unwrap(), &plan, clock.clone());
    let served = sidecar.policy("rebaseline").unwrap();
    let reader = Store::open_to_read(path.to_str().unwrap()).unwrap();

    let (calls_per_day, mut readings) = (DAY / plan.tick_seconds, Vec::new());
    for day in 0..plan.days {
        for number in day * calls_per_day..(day + 1) * calls_per_day {
            clock.fetch_add(plan.tick_seconds * 1000, Ordering::SeqCst);
            let (subject, snapshot) = plan.call(number);
            let name = rollgate::digest(&number.to_le_bytes());
            let request = Request {
                subject: &subject,
                body: &Document::json(snapshot.as_bytes()),
                precondition: Default::default(),
                key: Some(Key { name: &name[7..33], request: rollgate::digest(snapshot.as_bytes()) }),
                caller_waits: &|| true,
            };
            let answer = sidecar.apply(served, &request).unwrap().json;
            if number.is_multiple_of(97) {
                assert_eq!(sidecar.apply(served, &request).unwrap().json, answer);
            }
        }
        let (reading, subjects) = (Reading::take(&path), reader.summaries(Selection::default(), 10_000).unwrap().len());
        let (store_mib, resident_mib) = (reading.store_bytes as f64 / MIB, reading.resident_bytes as f64 / MIB);
        println!("day {:>2}: store {store_mib:.1} MiB, memory {resident_mib:.1} MiB, {subjects} subjects", day + 1);

        // The formula of docs/store.md.
        let limits = reader.limits();
        let shared = limits.journal_bytes + limits.key_bytes() + limits.sample_bytes() + store::Limits::CHANGE_BYTES;
        assert!(reading.store_bytes <= 2 * (shared + subjects as u64 * (4 << 10)) + (5 << 20));
        readings.push(reading);
    }

    let (middle, last) = (readings[readings.len() / 2], readings[readings.len() - 1]);
    assert!(last.database_bytes <= middle.database_bytes * 11 / 10, "the store goes on growing");
    assert!(last.resident_bytes <= middle.resident_bytes * 12 / 10, "the memory goes on growing");
    let stopped =
        reader.summaries(Selection { state: Some(SubjectState::Stopped), ..Selection::default() }, 10).unwrap();
    assert_eq!(stopped.iter().map(|subject| &subject.name).collect::<Vec<_>>(), ["rollout-0"]);
    let mut history = reader.journal(Filter { subject: "rollout-0", ..Filter::default() }, Order::From(0)).unwrap();
    assert!(history.any(|entry| String::from_utf8_lossy(&entry.unwrap().answer).contains("failure_threshold_reached")));
}
