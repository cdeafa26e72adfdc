//! The built-in rules compiled natively, for the benchmark. Prints the seconds that a call takes
//! on the workload of host/bench/src/workload.rs: the small snapshot, or a fleet of the size given.

use std::hint::black_box;
use std::time::Instant;

fn main() {
    let seconds = match std::env::args().nth(1) {
        None => {
            let snapshot = cancel_in_window();
            time(|| black_box(revert_gate::decide(snapshot.clone())).is_ok())
        }
        Some(nodes) => {
            let snapshot = fleet(nodes.parse().expect("a number of nodes"));
            time(|| black_box(rebaseline::decide_with(&snapshot, rebaseline::tally, rebaseline::ramp)).is_ok())
        }
    };
    println!("{seconds}");
}

fn time(call: impl Fn() -> bool) -> f64 {
    let (began, mut calls) = (Instant::now(), 0);
    while began.elapsed().as_millis() < 300 {
        assert!((0..10).all(|_| call()));
        calls += 10;
    }
    began.elapsed().as_secs_f64() / f64::from(calls)
}

fn cancel_in_window() -> revert_gate::contract::Snapshot {
    use revert_gate::contract::*;
    Snapshot {
        now: None,
        labels: vec![],
        state: State::RevertWindow,
        tasks: vec![State::RevertWindow],
        drive: Drive { mode: Mode::Grouped, claim: Claim::Fresh, scope: Scope::WholeApply },
        engine: Some(Phase::RevertWindow),
        window: Some(Window { age_seconds: 60, reply: None }),
        requests: vec![Request { action: Action::Cancel, reply: None, age_seconds: None, labels: vec![] }],
        settings: Settings {
            window_seconds: None,
            resend_after_seconds: None,
            retry_after_seconds: None,
            custom: vec![],
        },
    }
}

fn fleet(nodes: usize) -> rebaseline::contract::Snapshot {
    use rebaseline::contract::*;
    let name = |i: usize| format!("ip-10-{}-{}-{}.ec2.internal", i >> 16, (i >> 8) & 255, i & 255);
    let batch = nodes / 2..nodes / 2 + nodes / 100;
    let member = |i| {
        let status = if i < batch.end { Status::Complete } else { Status::Waiting };
        Member {
            name: name(i),
            status,
            previous: Some(if batch.contains(&i) { Status::InProgress } else { status }),
            unavailable: false,
            resumed: false,
            missing: false,
            age_seconds: None,
            label_set: 0,
        }
    };
    let state = State {
        batch: batch.clone().map(|i| Entry { name: name(i), mark: Mark::Pending }).collect(),
        baseline: Baseline { members: nodes as u32, completed: batch.start as u32, failed: 0 },
        batches: 50,
        last_size: batch.len() as u32,
        consecutive_failures: 0,
        stopped: false,
    };
    let settings = Settings {
        strategy: None,
        initial_batch: None,
        delta: None,
        growth_factor: None,
        batch_threshold: None,
        failure_threshold: None,
        safety_limit: None,
        max_unavailable: None,
        departure_grace_seconds: None,
        custom: vec![],
    };
    Snapshot {
        now: None,
        labels: vec![],
        label_sets: vec![vec![]],
        members: (0..nodes).map(member).collect(),
        budget: Budget::Percent(1),
        state: Some(state),
        settings,
    }
}
