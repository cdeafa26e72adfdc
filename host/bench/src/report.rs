//! The tables of docs/performance.md. A row whose part did not run is left out.

use crate::Samples;
use crate::verify::POLICIES;

pub fn time(seconds: f64) -> String {
    let (value, unit) = match seconds {
        ..1e-3 => (seconds * 1e6, "µs"),
        ..1.0 => (seconds * 1e3, "ms"),
        _ => (seconds, "s"),
    };
    format!("{value:.*} {unit}", if value < 10.0 { 2 } else { usize::from(value < 100.0) })
}

fn mib(value: f64) -> String {
    format!("{value:.0} MiB")
}

fn table(header: &str, rows: impl IntoIterator<Item = Option<Vec<String>>>) -> String {
    let rows: String = rows.into_iter().flatten().map(|cells| format!("| {} |\n", cells.join(" | "))).collect();
    let rule = "---|".repeat(header.split('|').count());
    if rows.is_empty() { rows } else { format!("| {header} |\n|{rule}\n{rows}\n") }
}

#[derive(Clone, Copy)]
enum Target {
    /// So many times less than the yardstick.
    Less(f64),
    /// At most so many times the yardstick.
    Within(f64),
}

fn targets(samples: &Samples) -> String {
    use Target::{Less, Within};
    let row = |work: &str, ours: &str, yardstick: &str, target, scale: f64| {
        let unit = if ours.starts_with("idle") || ours.starts_with("after") { mib } else { time };
        let (ours, yardstick) = (samples.median(ours)?, samples.median(yardstick)? * scale);
        let (ratio, target, met) = match target {
            Less(times) => {
                (format!("{:.1}x less", yardstick / ours), format!("{times}x less"), yardstick / ours >= times)
            }
            Within(times) => {
                (format!("{:.2}x", ours / yardstick), format!("at most {times}x"), ours / yardstick <= times)
            }
        };
        Some(vec![
            work.into(),
            unit(ours),
            unit(yardstick),
            ratio,
            target,
            if met { "met" } else { "**missed**" }.into(),
        ])
    };
    let rows = [
        row("Revert-gate over HTTP, CPU, against OPA", "cpu rollgate small", "cpu opa small", Less(3.0), 1.0),
        row("5,000 nodes over HTTP, the same", "cpu rollgate 5000", "cpu opa 5000", Less(25.0), 1.0),
        row("50,000 nodes over HTTP, the same", "cpu rollgate 50000", "cpu opa 50000", Less(25.0), 1.0),
        row(
            "5,000 nodes with labels, against none",
            "cpu rollgate 5000 labelled",
            "cpu rollgate 5000",
            Within(2.5),
            1.0,
        ),
        row("50,000 nodes, the same", "cpu rollgate 50000 labelled", "cpu rollgate 50000", Within(2.5), 1.0),
        row(
            "5,000 nodes with labels, against OPA",
            "cpu rollgate 5000 labelled",
            "cpu opa 5000 labelled",
            Within(1.0),
            1.0,
        ),
        row("50,000 nodes, the same", "cpu rollgate 50000 labelled", "cpu opa 50000 labelled", Within(1.0), 1.0),
        row(
            "A contract 1 plugin, 5,000 nodes, against the baseline",
            "cpu contract-1 5000",
            "cpu baseline 5000",
            Within(1.0),
            1.0,
        ),
        row("50,000 nodes, the same", "cpu contract-1 50000", "cpu baseline 50000", Within(1.0), 1.0),
        row("The zone example in Go, 50,000 nodes, against Rust", "cpu zone go", "cpu zone rust", Within(2.0), 1.0),
        row("Small snapshot in process, against the floor", "guarded small", "floor small", Within(1.3), 1.0),
        row(
            "Small snapshot, a team's plugin with rules against none",
            "example with rules",
            "example without rules",
            Within(2.2),
            1.0,
        ),
        row("The same, the built-in plugin", "built-in with rules", "built-in without rules", Within(2.2), 1.0),
        row("5,000 nodes in process, against the floor", "guarded 5000", "floor 5000", Within(1.5), 1.0),
        row("100,000 nodes, against 20 times 5,000", "guarded 100000", "guarded 5000", Within(1.5), 20.0),
        row("Journal on against off, CPU, revert-gate", "cpu journal small", "cpu rollgate small", Within(1.5), 1.0),
        row("The same, 5,000 nodes", "cpu journal 5000", "cpu rollgate 5000", Within(1.5), 1.0),
        row("The same, 50,000 nodes", "cpu journal 50000", "cpu rollgate 50000", Within(1.5), 1.0),
        row("Small `apply`, against a bare commit", "commit apply", "commit bare", Within(1.5), 1.0),
        row("`apply` of 50,000 nodes, against `decide`", "wait apply", "wait decide", Within(1.5), 1.0),
        row(
            "Go's `Start` to a decision, against the baseline's start",
            "first decision",
            "ready baseline",
            Within(0.5),
            1.0,
        ),
        row("Memory when idle, against OPA", "idle journal", "idle opa", Within(1.0), 1.0),
        row("Memory after 50,000 nodes, against OPA", "after journal", "after opa", Within(1.0), 1.0),
    ];
    table("Work | Rollgate | Yardstick | Ratio | Target | Result", rows)
}

fn store_targets(samples: &Samples) -> String {
    let row = |work: &str, figure: String, target: &str, met: bool| {
        vec![work.into(), figure, target.into(), if met { "met" } else { "**missed**" }.into()]
    };
    let unchanged = samples.median("unchanged bytes").map(|bytes| {
        let kib = bytes / 1024.0;
        row(
            "Written by an unchanged `apply` of 5,000 nodes, with a key",
            format!("{kib:.0} KiB"),
            "under 48 KiB",
            kib < 48.0,
        )
    });
    let week = || {
        let (kept, played) = (samples.median("turns kept")?, samples.median("turns played")?);
        let figure = format!("{kept} of {played}, in {}", mib(samples.median("turns bytes")? / f64::from(1 << 20)));
        Some(row("Turning points kept of 5,000 nodes, one at a time for 7 days", figure, "all", kept == played))
    };
    let locks = samples.median("lock waits").map(|waits| {
        row(
            "Waits for a lock, by applies on different subjects through two replicas",
            waits.to_string(),
            "none",
            waits == 0.0,
        )
    });
    table("The store | Figure | Target | Result", [unchanged, week(), locks])
}

pub fn markdown(samples: &Samples) -> String {
    let timed = |name: String| samples.median(&name).map(time);
    let in_process = ["small", "5000", "50000", "100000"].map(|size| {
        let parts =
            ["native", "floor", "plugin", "guard", "guarded", "parse"].map(|part| timed(format!("{part} {size}")));
        [Some(size.into())].into_iter().chain(parts).collect()
    });
    let load = ["1", "8", "64"].map(|connections| {
        let cells = ["rollgate", "swapping", "opa"].map(|name| {
            let rate = samples.median(&format!("rate {name} {connections}"))?;
            Some(format!("{:.1}k/s, {}", rate / 1e3, timed(format!("p99 {name} {connections}"))?))
        });
        [Some(connections.into())].into_iter().chain(cells).collect()
    });
    let verify = POLICIES.map(|policy| {
        let cells = ["gate", "standard"].map(|preset| {
            let peak = samples.median(&format!("peak {preset} {policy}"))?;
            Some(format!("{}, {}", timed(format!("verify {preset} {policy}"))?, mib(peak)))
        });
        [Some(policy.into())].into_iter().chain(cells).collect()
    });
    let others = [
        ("Start to ready, Rollgate", timed("ready journal".into())),
        ("Start to ready, OPA", timed("ready opa".into())),
        (
            "Calls dropped from the journal while its CPU was measured",
            samples.median("dropped").map(|it| it.to_string()),
        ),
        ("Slowest conviction of a buggy variant by the gate's preset", timed("verify buggy".into())),
    ];
    targets(samples)
        + &store_targets(samples)
        + &table("Nodes | Native rules | Floor | Plugin | Guard | Guarded decision | Reading the JSON", in_process)
        + &table("Connections | Rollgate | While swapping | OPA", load)
        + &table("`verify` | `--preset gate` | Default", verify)
        + &table("Other | Figure", others.map(|(name, figure)| Some(vec![name.into(), figure?])))
}
