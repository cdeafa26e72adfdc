//! A plugin's file, and the file of its settings.

use anyhow::{Context, Result, bail, ensure};
use rollgate::Tunable;
use rollgate::json::{Failure, Kind};
use std::fs::File;
use std::io::Read;
use std::path::Path;

/// The context for any error in reading a file.
pub fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", path.display())
}

/// Reads a plugin's file, and no more of it than the limit allows.
///
/// # Errors
/// If it cannot be read. One over `max_bytes` is a [`Failure`] of kind `fault`.
pub fn read_plugin(path: &Path, max_bytes: u64) -> Result<Vec<u8>> {
    let mut wasm = Vec::new();
    File::open(path)
        .and_then(|file| file.take(max_bytes.saturating_add(1)).read_to_end(&mut wasm))
        .with_context(|| cannot_read(path))?;
    if wasm.len() as u64 > max_bytes {
        let message =
            format!("the plugin would not load: it is over the size limit of {max_bytes} bytes (--max-plugin-size)");
        bail!(Failure::new(Kind::Fault, message));
    }
    Ok(wasm)
}

/// Sorted by name, so that the same settings in another order are the same version.
///
/// # Errors
/// If a name is given twice.
pub fn checked_tunables(mut tunables: Vec<Tunable>) -> Result<Vec<Tunable>> {
    tunables.sort_by(|a, b| a.name.cmp(&b.name));
    if let Some(pair) = tunables.windows(2).find(|pair| pair[0].name == pair[1].name) {
        bail!("the setting {:?} is given twice", pair[0].name);
    }
    Ok(tunables)
}

/// Reads a plugin's `NAME.set`. A missing file has no tunables.
///
/// # Errors
/// If it cannot be read, has a line that is no tunable, or gives a name twice.
pub fn read_tunables(path: &Path) -> Result<Vec<Tunable>> {
    if !path.try_exists().with_context(|| cannot_read(path))? {
        return Ok(Vec::new());
    }
    // Opening a pipe would block.
    ensure!(path.is_file(), "{} is not a file", path.display());
    let file = File::open(path).with_context(|| cannot_read(path))?;
    checked_tunables(rollgate::input::read_tunables(file).with_context(|| cannot_read(path))?)
}
