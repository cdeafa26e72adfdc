//! `cargo build`, and a component round the module that it leaves.

use anyhow::{Context, Result, ensure};
use rollgate_server::files::cannot_read;
use serde::Deserialize;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

/// One line of cargo's output. Only those about an artifact name files.
#[derive(Deserialize)]
struct Message {
    #[serde(default)]
    filenames: Vec<PathBuf>,
}

pub fn build(dir: &Path) -> Result<Vec<u8>> {
    let output = Command::new("cargo")
        .args(["build", "--release", "--target=wasm32-unknown-unknown", "--message-format=json-render-diagnostics"])
        .current_dir(dir)
        .stderr(Stdio::inherit())
        .output()
        .context("cannot run `cargo`; a plugin in Rust needs it on the PATH")?;
    ensure!(output.status.success(), "`cargo build` failed");

    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter::<Message>();
    let files = messages.map_while(Result::ok).flat_map(|message| message.filenames);
    let module = files.filter(|file| file.extension().is_some_and(|ending| ending == "wasm")).last();
    let module = module.context("cargo built no .wasm file; the crate needs `crate-type = [\"cdylib\"]`")?;
    let wasm = std::fs::read(&module).with_context(|| cannot_read(&module))?;
    Ok(rollgate_server::component::from_module(wasm)?)
}
