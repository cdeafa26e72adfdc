//! A plugin's file, and the small files that go with it.

use anyhow::{Context, Result, bail, ensure};
use encoding_rs_io::DecodeReaderBytes;
use rollgate::json::{Failure, Kind};
use rollgate::{Setup, Tunable};
use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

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

/// Opening a pipe would block.
fn ensure_file(path: &Path) -> Result<()> {
    ensure!(path.metadata().with_context(|| cannot_read(path))?.is_file(), "{} is not a file", path.display());
    Ok(())
}

/// A small text file, as UTF-8 or with a byte order mark.
pub(crate) fn read_text(path: &Path, max_bytes: u64) -> Result<String> {
    ensure_file(path)?;
    let mut text = String::new();
    File::open(path)
        .and_then(|file| DecodeReaderBytes::new(file).take(max_bytes + 1).read_to_string(&mut text))
        .with_context(|| cannot_read(path))?;
    ensure!(text.len() as u64 <= max_bytes, "{} is over {max_bytes} bytes", path.display());
    Ok(text)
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
pub(crate) fn read_tunables(path: &Path) -> Result<Vec<Tunable>> {
    if !path.try_exists().with_context(|| cannot_read(path))? {
        return Ok(Vec::new());
    }
    ensure_file(path)?;
    let file = File::open(path).with_context(|| cannot_read(path))?;
    checked_tunables(rollgate::input::read_tunables(file).with_context(|| cannot_read(path))?)
}

/// Reads a setup file.
///
/// # Errors
/// If it cannot be read, or does not hold one setup.
pub fn read_setup(path: &Path) -> Result<Setup> {
    let file = File::open(path).with_context(|| cannot_read(path))?;
    Setup::read(file).with_context(|| cannot_read(path))
}

/// Where the setup of `NAME.wasm` may be in a plugin folder.
pub(crate) fn setup_paths(wasm: &Path) -> [PathBuf; 3] {
    ["setup.yaml", "setup.yml", "setup.json"].map(|extension| wasm.with_extension(extension))
}

/// Reads the setup at one of [`setup_paths`]. With no such file, the setup is empty.
///
/// # Errors
/// As [`read_setup`], or if there are two such files.
pub(crate) fn read_setup_beside(wasm: &Path) -> Result<Setup> {
    let mut found = Vec::new();
    for path in setup_paths(wasm) {
        if path.try_exists().with_context(|| cannot_read(&path))? {
            found.push(path);
        }
    }
    match found.as_slice() {
        [] => Ok(Setup::default()),
        [path] => {
            ensure_file(path)?;
            read_setup(path)
        }
        [one, other, ..] => bail!("{} and {} are both its setup; remove one", one.display(), other.display()),
    }
}
