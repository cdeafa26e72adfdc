//! How long a Go operator waits for its first decision.

use crate::server::Server;
use crate::{ROLLGATE, Samples, fresh};
use anyhow::{Result, ensure};
use std::process::Command;

/// Times `rollgate.Start` and one call, beside the start of the binary that `ROLLGATE_BASELINE` names, if it is set.
pub fn measure(samples: &mut Samples) -> Result<()> {
    let output = Command::new("go")
        .args(["-C", "clients/go", "run", "./internal/timestart"])
        .arg(std::fs::canonicalize(ROLLGATE)?)
        .output()?;
    ensure!(output.status.success(), "timestart: {}", String::from_utf8_lossy(&output.stderr));
    samples.add("first decision", str::from_utf8(&output.stdout)?.trim().parse()?);
    if let Ok(binary) = std::env::var("ROLLGATE_BASELINE") {
        samples.add("ready baseline", Server::binary_on(&binary, &fresh("baseline")?, &[])?.ready_after);
    }
    Ok(())
}
