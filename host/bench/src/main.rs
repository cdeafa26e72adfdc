//! `./dev bench [ROUNDS [PART...]]`, from the project's root. Each round takes every measurement
//! once, so a drift in the machine's speed reaches both sides of each comparison.

mod chart;
mod growth;
mod in_process;
mod over_http;
mod report;
mod server;
mod start;
mod stored;
mod verify;
mod workload;

use anyhow::{Result, ensure};
use indexmap::IndexMap;
use std::time::{Duration, Instant};

const ROLLGATE: &str = "target/release/rollgate";
const SCRATCH: &str = "target/bench/scratch";

type Part = fn(&mut Samples) -> Result<()>;

const PARTS: &[(&str, Part)] = &[
    ("process", in_process::measure),
    ("http", over_http::cost),
    ("contract-1", over_http::contract_1),
    ("start", start::measure),
    ("go", over_http::go_plugin),
    ("load", over_http::load),
    ("apply", stored::measure),
    ("store", growth::measure),
    ("verify", verify::measure),
];

#[derive(Default)]
struct Samples(IndexMap<String, Vec<f64>>);

impl Samples {
    fn add(&mut self, name: impl Into<String>, value: f64) {
        self.0.entry(name.into()).or_default().push(value);
    }

    fn median(&self, name: &str) -> Option<f64> {
        let mut values = self.0.get(name)?.clone();
        values.sort_by(f64::total_cmp);
        Some(values[values.len() / 2])
    }
}

/// Repeats `call` for about `time`, and returns how often and how long it ran.
fn repeat(time: Duration, mut call: impl FnMut() -> Result<()>) -> Result<(f64, f64)> {
    let (began, mut calls) = (Instant::now(), 0.0);
    while began.elapsed() < time {
        call()?;
        calls += 1.0;
    }
    Ok((calls, began.elapsed().as_secs_f64()))
}

/// Gives each of `work` its turn of about `turn`, `turns` times over, and returns how often and how long each
/// ran. Short turns let a change in the machine's speed reach all of them alike.
fn alternate(turns: u32, turn: Duration, work: &mut [impl FnMut() -> Result<()>]) -> Result<Vec<(f64, f64)>> {
    let mut totals = vec![(0.0, 0.0); work.len()];
    for _ in 0..turns {
        for (call, total) in work.iter_mut().zip(&mut totals) {
            let (calls, seconds) = repeat(turn, call)?;
            *total = (total.0 + calls, total.1 + seconds);
        }
    }
    Ok(totals)
}

/// A path at which nothing exists.
fn fresh(name: &str) -> Result<String> {
    let folder = format!("{SCRATCH}/{name}");
    let _ = std::fs::remove_dir_all(&folder);
    std::fs::create_dir_all(&folder)?;
    Ok(format!("{folder}/store.db"))
}

fn main() -> Result<()> {
    let mut arguments = std::env::args().skip(1);
    let rounds: usize = arguments.next().map_or(Ok(5), |text| text.parse())?;
    let chosen: Vec<String> = arguments.collect();
    let names: Vec<&str> = PARTS.iter().map(|(name, _)| *name).collect();
    ensure!(chosen.iter().all(|name| names.contains(&&**name)), "the parts are {}", names.join(", "));

    let mut samples = Samples::default();
    for round in 1..=rounds {
        for (name, part) in PARTS.iter().filter(|(name, _)| chosen.is_empty() || chosen.iter().any(|it| it == name)) {
            // Their figures take long to get, and are far from their limits or the same each time.
            if !["store", "verify"].contains(name) || round == 1 {
                eprintln!("round {round} of {rounds}: {name}");
                part(&mut samples)?;
            }
        }
    }
    let _ = std::fs::remove_dir_all(SCRATCH);
    print!("{}", report::markdown(&samples));
    if let Some(svg) = chart::svg(&samples) {
        std::fs::write("target/bench/performance.svg", svg)?;
        eprintln!("the chart is in target/bench/performance.svg");
    }
    Ok(())
}
