//! The sidecar beside OPA.

use crate::server::{Call, Server};
use crate::{ROLLGATE, Samples, alternate, repeat, workload};
use anyhow::{Result, ensure};
use serde_json::{Value, json};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, Instant};

const RUN: Duration = Duration::from_millis(1500);
const TURN: Duration = Duration::from_millis(200);

/// Server CPU a call on one connection, memory, and the time to start.
pub fn cost(samples: &mut Samples) -> Result<()> {
    let servers =
        [("rollgate", Server::rollgate(false)?.0), ("opa", Server::opa()?), ("journal", Server::rollgate(true)?.0)];
    for (name, server) in &servers {
        samples.add(format!("ready {name}"), server.ready_after);
        samples.add(format!("idle {name}"), server.resident_mib()?);
    }
    let small = ("small", "revert-gate", "gate", workload::cancel_in_window());
    let fleets =
        [("5000", 5_000), ("50000", 50_000)].map(|(size, nodes)| (size, "rebaseline", "tally", workload::fleet(nodes)));
    for (size, policy, rule, snapshot) in [small].into_iter().chain(fleets) {
        let prepare = |name: &str, server: &Server| match name {
            "opa" => server.prepare(&format!("/v1/data/peer/{rule}"), &json!({"input": snapshot})),
            _ => server.prepare(&format!("/v1/decide/{policy}"), &snapshot),
        };
        let [ours, theirs] = [&servers[0], &servers[1]].map(|(name, server)| prepare(name, server)?.answer());
        agree(&ours?["decision"], &theirs?["result"])?;
        let calls = servers.iter().map(|(name, server)| prepare(name, server).map(|mut call| move || call.make()));
        let mut calls = calls.collect::<Result<Vec<_>>>()?;
        alternate(1, TURN, &mut calls)?;
        settle();
        let before = servers.iter().map(|(_, server)| server.cpu_seconds()).collect::<Result<Vec<_>>>()?;
        let made = alternate(10, TURN, &mut calls)?;
        settle();
        for (((name, server), before), (calls, _)) in servers.iter().zip(before).zip(made) {
            samples.add(format!("cpu {name} {size}"), (server.cpu_seconds()? - before) / calls);
            if size == "50000" {
                samples.add(format!("after {name}"), server.resident_mib()?);
            }
        }
    }
    samples.add("dropped", servers[2].1.dropped_from_journal()?);
    Ok(())
}

/// Lets the journal's writer and Go's collector finish what the calls left for them.
fn settle() {
    std::thread::sleep(Duration::from_millis(150));
}

fn agree(decision: &Value, peer: &Value) -> Result<()> {
    let ours = match decision["verdicts"].as_array() {
        Some(verdicts) => {
            let verdicts: Value =
                verdicts.iter().map(|it| json!({"action": it["action"], "status": it["status"]})).collect();
            json!({"next": decision["next"], "verdicts": verdicts})
        }
        None => json!({"succeeded": decision["outcome"]["succeeded"], "failed": decision["outcome"]["failed"]}),
    };
    ensure!(ours == *peer, "Rollgate says {ours} and OPA says {peer}");
    Ok(())
}

/// Throughput and p99 of the small call, with the default journal.
pub fn load(samples: &mut Samples) -> Result<()> {
    let ((rollgate, store), opa, snapshot) = (Server::rollgate(true)?, Server::opa()?, workload::cancel_in_window());
    let ours = || rollgate.prepare("/v1/decide/revert-gate", &snapshot);
    let change = |arguments: [&str; 2]| {
        let output = Command::new(ROLLGATE).args(arguments).args(["--store", &store]).output()?;
        ensure!(output.status.success(), "{arguments:?}: {}", String::from_utf8_lossy(&output.stdout));
        // Longer than the server's poll, so that it takes up every change.
        std::thread::sleep(Duration::from_millis(150));
        Ok(())
    };
    let swap_and_back = || {
        change(["swap", "target/plugins/skip-outranks-revert.wasm"]).and_then(|()| change(["rollback", "revert-gate"]))
    };
    swap_and_back()?;
    for connections in [1, 8, 64] {
        let wait = || {
            std::thread::sleep(RUN);
            Ok(())
        };
        flood(samples, &format!("rollgate {connections}"), connections, ours, wait)?;
        flood(samples, &format!("swapping {connections}"), connections, ours, || repeat(RUN, swap_and_back).map(drop))?;
        let theirs = || opa.prepare("/v1/data/peer/gate", &json!({"input": snapshot}));
        flood(samples, &format!("opa {connections}"), connections, theirs, wait)?;
    }
    Ok(())
}

fn flood(
    samples: &mut Samples,
    name: &str,
    connections: usize,
    connect: impl Fn() -> Result<Call>,
    meanwhile: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let calls = (0..connections).map(|_| connect()).collect::<Result<Vec<_>>>()?;
    let (done, began) = (&AtomicBool::new(false), Instant::now());
    let caller = |mut call: Call| {
        let mut waits = Vec::new();
        while !done.load(Relaxed) {
            let sent = Instant::now();
            call.make()?;
            waits.push(sent.elapsed());
        }
        Ok(waits)
    };
    let mut waits = std::thread::scope(|scope| {
        let callers: Vec<_> = calls.into_iter().map(|call| scope.spawn(move || caller(call))).collect();
        let result = meanwhile();
        done.store(true, Relaxed);
        result.and_then(|()| {
            callers.into_iter().map(|it| it.join().expect("a caller panicked")).collect::<Result<Vec<_>>>()
        })
    })?
    .concat();
    samples.add(format!("rate {name}"), waits.len() as f64 / began.elapsed().as_secs_f64());
    waits.sort();
    samples.add(format!("p99 {name}"), waits[waits.len() * 99 / 100].as_secs_f64());
    Ok(())
}
