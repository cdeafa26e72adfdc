//! From a Go program on the SDK in guests/go to a component that needs no WASI.
//!
//! 1. `go build` gives a core module that imports WASI.
//! 2. [`start`] runs its initialisation once, here, so that no call has to.
//! 3. [`module`] writes the memory that this leaves back into the module, and names its import and export.
//! 4. [`component`] wraps it with inert-wasi.wat, and with the built-in policy if it calls that.

mod component;
mod module;
mod start;

use anyhow::{Context, Result, ensure};
use rollgate::json::Catalog;
use std::path::Path;
use std::process::Command;

const DEBUG_INTERFACE: &str = "rollgate:debug/output@1.0.0";
const WASI: &str = "wasi_snapshot_preview1";
/// The module from which the SDK imports the built-in policy's `decide`.
const BUILTIN_IMPORT: &str = "rollgate";

const NOT_A_PLUGIN: &str = "the program is no plugin: an `init` function must call `Plugin` or `Rules` of a policy's \
                            package, as in `func init() { rebaseline.Plugin(decide) }`. `main` never runs";

pub fn build(dir: &Path, catalog: &Catalog) -> Result<Vec<u8>> {
    let compiled = go_build(dir)?;
    let wasi = wat::parse_str(include_str!("go/inert-wasi.wat"))?;
    let started = start::run(&module::exporting_globals(&compiled)?, &wasi)?;

    // As in `rollgate:rebaseline/policy@2.0.0#decide`.
    let (interface, _) = started.function.split_once('#').context(NOT_A_PLUGIN)?;
    let policy = catalog.policies().iter().find(|policy| interface.starts_with(&format!("rollgate:{}/", policy.name)));
    let policy = policy.with_context(|| format!("the SDK is for {interface}, which this rollgate does not know"))?;

    let module = module::as_started(&compiled, &started, policy.interface)?;
    let component = component::wrap(module, wasi, policy, interface)?;
    if started.calls_builtin { component::with_builtin(&component, policy, interface) } else { Ok(component) }
}

fn go_build(dir: &Path) -> Result<Vec<u8>> {
    let scratch = tempfile::tempdir().context("cannot make a temporary folder")?;
    let module = std::path::absolute(scratch.path().join("module.wasm"))?;
    let status = Command::new("go")
        // Without paths, commits and build ids in it, the same source has the same digest anywhere.
        .args(["build", "-buildmode=c-shared", "-trimpath", "-buildvcs=false", "-ldflags=-buildid=", "-o"])
        .arg(&module)
        .envs([("GOOS", "wasip1"), ("GOARCH", "wasm")])
        .current_dir(dir)
        .stdout(std::io::stderr())
        .status()
        .context("cannot run `go`; a plugin in Go needs Go 1.24 or later on the PATH")?;
    ensure!(status.success(), "`go build` failed");
    Ok(std::fs::read(module)?)
}
