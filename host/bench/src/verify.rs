//! The model checker's time and memory, through the real command.

use crate::server::memory_mib;
use crate::{ROLLGATE, Samples};
use anyhow::{Result, ensure};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

pub const POLICIES: [&str; 3] = ["supersession", "rebaseline", "revert-gate"];

pub fn measure(samples: &mut Samples) -> Result<()> {
    for policy in POLICIES {
        for preset in ["gate", "standard"] {
            let (seconds, mib) = run(policy, preset, 0)?;
            samples.add(format!("verify {preset} {policy}"), seconds);
            samples.add(format!("peak {preset} {policy}"), mib);
        }
    }
    let mut slowest = 0.0;
    for file in std::fs::read_dir("guests/buggy")? {
        if let Some(name) = file?.file_name().to_string_lossy().strip_suffix(".rs") {
            slowest = run(&format!("target/plugins/{name}.wasm"), "gate", 1)?.0.max(slowest);
        }
    }
    samples.add("verify buggy", slowest);
    Ok(())
}

fn run(plugin: &str, preset: &str, exit: i32) -> Result<(f64, f64)> {
    let (began, mut peak) = (Instant::now(), 0.0);
    let mut child =
        Command::new(ROLLGATE).args(["verify", plugin, "--preset", preset]).stdout(Stdio::null()).spawn()?;
    while child.try_wait()?.is_none() {
        peak = memory_mib(child.id(), "VmHWM:").unwrap_or(peak);
        std::thread::sleep(Duration::from_millis(5));
    }
    ensure!(child.wait()?.code() == Some(exit), "verify {plugin} did not exit with {exit}");
    Ok((began.elapsed().as_secs_f64(), peak))
}
