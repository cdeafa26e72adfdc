//! What the store writes and keeps, and whether replicas wait for each other. None of it depends on the machine's speed.

#[path = "../../cli/tests/cli/harness/postgres.rs"]
mod postgres;

use crate::server::Server;
use crate::{ROLLGATE, Samples, workload};
use anyhow::{Context, Result, ensure};
use serde_json::json;
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

const NODES: usize = 5000;
/// Enough for the write-ahead log to be emptied into the file a few times.
const UNCHANGED_TICKS: usize = 600;
const WEEK_SECONDS: usize = 7 * 24 * 60 * 60;
const CALLS_PER_WRITER: usize = 250;

pub fn measure(samples: &mut Samples) -> Result<()> {
    samples.add("unchanged bytes", bytes_of_an_unchanged_tick()?);
    samples.add("lock waits", lock_waits_between_replicas()?);
    play_a_week(samples)
}

fn bytes_of_an_unchanged_tick() -> Result<f64> {
    let ((server, _), body) = (Server::rollgate(true)?, workload::observed(NODES, 50));
    let tick =
        |key: usize| server.prepare(&format!("/v1/apply/rebaseline/fleet\nIdempotency-Key: {key:026}"), &body)?.make();
    (0..2).try_for_each(tick)?;
    let before = server.bytes_written()?;
    (2..2 + UNCHANGED_TICKS).try_for_each(tick)?;
    Ok((server.bytes_written()? - before) / UNCHANGED_TICKS as f64)
}

/// One node at a time, which gives a rollout the most turning points: two for each node. The ticks between them are
/// left out, because routine calls cannot take the room that turning points can count on.
fn play_a_week(samples: &mut Samples) -> Result<()> {
    let (server, store) = Server::rollgate(true)?;
    let mut body = workload::observed(NODES, 0);
    body["budget"] = json!({"count": 1});
    for call in 0..2 * NODES {
        let node = call / 2;
        match call % 2 {
            0 if node > 0 => body["members"][node - 1]["status"] = "complete".into(),
            0 => {}
            _ => body["members"][node]["status"] = "in_progress".into(),
        }
        body["now"] = (1_800_000_000 + call * WEEK_SECONDS / (2 * NODES)).into();
        server.prepare("/v1/apply/rebaseline/fleet", &body)?.make()?;
    }
    samples.add("turns played", (2 * NODES) as f64);
    samples.add("turns bytes", server.status()?["journal_bytes"].as_f64().context("no journal_bytes")?);

    // `replay` counts only the entries that still have their snapshot.
    let arguments = ["replay", "target/plugins/rebaseline.wasm", "--store", &store];
    let mut replay = Command::new(ROLLGATE).args(arguments).stdout(Stdio::piped()).spawn()?;
    let summary = BufReader::new(replay.stdout.take().context("no pipe")?).lines().last().context("no summary")??;
    ensure!(replay.wait()?.success(), "the replay differs: {summary}");
    let summary: serde_json::Value = summary.parse()?;
    samples.add("turns kept", summary["replayed"].as_f64().context("no count")?);
    Ok(())
}

/// PostgreSQL logs each wait for a lock that lasts a millisecond.
fn lock_waits_between_replicas() -> Result<f64> {
    let mut database = postgres::Postgres::new();
    database.stop();
    database.run("printf 'log_lock_waits = on\\ndeadlock_timeout = 1ms\\n' >>data/postgresql.conf");
    database.start();
    let replicas = [Server::rollgate_on(&database.url(), &[])?, Server::rollgate_on(&database.url(), &[])?];
    let write = |writer: usize, calls: std::ops::Range<usize>| {
        calls.into_iter().try_for_each(|call| {
            let path = format!("/v1/apply/rebaseline/{writer}\nIdempotency-Key: {call}");
            replicas[writer % 2].prepare(&path, &workload::observed(100, call / 3))?.make()
        })
    };
    // The first calls of each shape go into the gate's sample, which is shared.
    (0..4).try_for_each(|writer| write(writer, 0..12))?;
    let waits = || database.run("cat log").lines().filter(|line| line.contains("still waiting for")).count();
    let before = waits();
    std::thread::scope(|scope| {
        let writers: Vec<_> = (0..4).map(|writer| scope.spawn(move || write(writer, 12..CALLS_PER_WRITER))).collect();
        writers.into_iter().try_for_each(|writer| writer.join().ok().context("a writer panicked")?)
    })?;
    Ok((waits() - before) as f64)
}
