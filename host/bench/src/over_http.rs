//! The sidecar beside OPA.

use crate::server::{Call, Server};
use crate::{ROLLGATE, Samples, alternate, fresh, repeat, workload};
use anyhow::{Result, ensure};
use serde_json::{Value, json};
use std::process::{Command, Stdio};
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
    let fleets = [
        ("5000", workload::fleet(5_000)),
        ("50000", workload::fleet(50_000)),
        ("5000 labelled", workload::labelled_fleet(5_000)),
        ("50000 labelled", workload::labelled_fleet(50_000)),
    ];
    let fleets = fleets.map(|(size, snapshot)| (size, "rebaseline", "tally", snapshot));
    for (size, policy, rule, snapshot) in [small].into_iter().chain(fleets) {
        let prepare = |name: &str, server: &Server| match name {
            "opa" => server.prepare(&format!("/v1/data/peer/{rule}"), &json!({"input": snapshot})),
            _ => server.prepare(&format!("/v1/decide/{policy}"), &snapshot),
        };
        let [ours, theirs] = [&servers[0], &servers[1]].map(|(name, server)| prepare(name, server)?.answer());
        agree(&ours?["decision"], &theirs?["result"])?;
        let calls =
            servers.iter().map(|(name, server)| Ok((format!("cpu {name} {size}"), server, prepare(name, server)?)));
        measure_cpu(samples, calls.collect::<Result<_>>()?)?;
        if size == "50000" {
            for (name, server) in &servers {
                samples.add(format!("after {name}"), server.resident_mib()?);
            }
        }
    }
    samples.add("dropped", servers[2].1.dropped_from_journal()?);
    Ok(())
}

/// The released built-in, a contract 1 plugin, beside the binary that `ROLLGATE_BASELINE` names, if it is set.
pub fn contract_1(samples: &mut Samples) -> Result<()> {
    let store = fresh("contract-1")?;
    let swap = ["swap", "fixtures/released/plugins/rebaseline.wasm", "--store", &store];
    ensure!(Command::new(ROLLGATE).args(swap).output()?.status.success(), "the released plugin was refused");
    let no_journal = ["--journal-limit", "0"];
    let mut servers = vec![("contract-1", Server::rollgate_on(&store, &no_journal)?)];
    if let Ok(binary) = std::env::var("ROLLGATE_BASELINE") {
        servers.push(("baseline", Server::binary_on(&binary, &fresh("baseline")?, &no_journal)?));
    }
    for nodes in [5_000, 50_000] {
        let fleet = workload::fleet(nodes);
        let calls = servers.iter().map(|(name, server)| {
            Ok((format!("cpu {name} {nodes}"), server, server.prepare("/v1/decide/rebaseline", &fleet)?))
        });
        measure_cpu(samples, calls.collect::<Result<_>>()?)?;
    }
    Ok(())
}

/// The zone example in Go, beside the same in Rust.
pub fn go_plugin(samples: &mut Samples) -> Result<()> {
    let go = "target/bench/zone-by-zone-go.wasm";
    let build = ["build", "guests/go/examples/zone-by-zone", "--output", go];
    let mut servers = Vec::new();
    let stores = [fresh("zone-rust")?, fresh("zone-go")?];
    ensure!(
        Command::new(ROLLGATE).args(build).stdout(Stdio::null()).status()?.success(),
        "the Go plugin did not build"
    );
    for ((name, plugin), store) in [("rust", "target/plugins/zone-by-zone.wasm"), ("go", go)].into_iter().zip(stores) {
        let swap = ["swap", plugin, "--setup", "guests/examples/fixtures/zone-by-zone.setup.yaml", "--store", &store];
        ensure!(Command::new(ROLLGATE).args(swap).output()?.status.success(), "{plugin} was refused");
        servers.push((name, Server::rollgate_on(&store, &["--journal-limit", "0"])?));
    }
    let fleet = workload::zoned_fleet(50_000);
    let mut decisions = Vec::new();
    let mut calls = Vec::new();
    for (name, server) in &servers {
        let mut call = server.prepare("/v1/decide/rebaseline", &fleet)?;
        decisions.push(call.answer()?["decision"].take());
        calls.push((format!("cpu zone {name}"), server, call));
    }
    ensure!(decisions[0] == decisions[1] && decisions[0]["reason"] == "batch_started", "the two must start one batch");
    measure_cpu(samples, calls)
}

/// Makes the calls in turns, and adds each server's CPU for one call under the sample's name.
fn measure_cpu(samples: &mut Samples, calls: Vec<(String, &Server, Call)>) -> Result<()> {
    let (servers, mut calls): (Vec<_>, Vec<_>) =
        calls.into_iter().map(|(sample, server, mut call)| ((sample, server), move || call.make())).unzip();
    alternate(1, TURN, &mut calls)?;
    settle();
    let before = servers.iter().map(|(_, server)| server.cpu_seconds()).collect::<Result<Vec<_>>>()?;
    let made = alternate(10, TURN, &mut calls)?;
    settle();
    for (((sample, server), before), (calls, _)) in servers.into_iter().zip(before).zip(made) {
        samples.add(sample, (server.cpu_seconds()? - before) / calls);
    }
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
