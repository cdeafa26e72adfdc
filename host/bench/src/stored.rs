//! What committing costs.

use crate::server::Server;
use crate::{ROLLGATE, Samples, fresh, workload};
use anyhow::{Context, Result, ensure};
use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};
use std::time::Instant;

const COMMITS: usize = 2000;

pub fn measure(samples: &mut Samples) -> Result<()> {
    samples.add("commit bare", bare_commit()?);
    samples.add("commit apply", small_apply()?);

    let (server, _) = Server::rollgate(false)?;
    let mut decide = server.prepare("/v1/decide/rebaseline", &workload::fleet(50_000))?;
    decide.make()?;
    let steps =
        (48..70).map(|percent| server.prepare("/v1/apply/rebaseline/fleet", &workload::observed(50_000, percent)));
    let mut steps = steps.collect::<Result<Vec<_>>>()?;
    steps.drain(..2).try_for_each(|mut step| step.make())?;
    let (mut deciding, mut applying) = (0.0, 0.0);
    for step in &mut steps {
        let began = Instant::now();
        decide.make()?;
        let between = Instant::now();
        step.make()?;
        deciding += (between - began).as_secs_f64();
        applying += between.elapsed().as_secs_f64();
    }
    samples.add("wait decide", deciding / steps.len() as f64);
    samples.add("wait apply", applying / steps.len() as f64);
    Ok(())
}

/// With the store's own durability settings.
fn bare_commit() -> Result<f64> {
    let database = rusqlite::Connection::open(fresh("bare")?)?;
    database.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; CREATE TABLE t (n); INSERT INTO t VALUES (0)",
    )?;
    let mut update = database.prepare("UPDATE t SET n = n + 1")?;
    let mut commit = |times| (0..times).try_for_each(|_| update.execute([]).map(drop));
    commit(COMMITS)?;
    let began = Instant::now();
    commit(COMMITS)?;
    Ok(began.elapsed().as_secs_f64() / COMMITS as f64)
}

/// The real command on a stream. As above, the first half lets the write-ahead log reach its size.
fn small_apply() -> Result<f64> {
    let store = fresh("apply")?;
    let stream = format!("{store}.jsonl");
    std::fs::write(&stream, format!("{}\n", workload::cancel_in_window()).repeat(2 * COMMITS))?;
    let arguments = ["apply", "revert-gate", &stream, "--subject", "s", "--store", &store];
    let mut child = Command::new(ROLLGATE).args(arguments).stdout(Stdio::piped()).spawn()?;
    let mut answers = BufReader::new(child.stdout.take().context("no pipe")?).lines();
    answers.nth(COMMITS - 1);
    let began = Instant::now();
    answers.nth(COMMITS - 1);
    let seconds = began.elapsed().as_secs_f64();
    ensure!(child.wait()?.success(), "apply failed");
    Ok(seconds / COMMITS as f64)
}
