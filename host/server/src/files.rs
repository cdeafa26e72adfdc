//! A plugin's file, and the file of its settings.

use anyhow::{Context, Result, bail};
use rollgate::Tunable;
use rollgate::json::{Failure, Kind};
use std::fs::File;
use std::io::Read;
use std::path::Path;

pub fn cannot_read(path: &Path) -> String {
    format!("cannot read {}", path.display())
}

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

pub fn parse_tunable(text: &str) -> Result<Tunable> {
    let (name, value) = text.split_once('=').filter(|(name, _)| !name.is_empty()).context("expected NAME=VALUE")?;
    Ok(Tunable::new(name, value))
}

/// Sorted by name, so that the same settings in another order are the same version.
pub fn checked_tunables(mut tunables: Vec<Tunable>) -> Result<Vec<Tunable>> {
    tunables.sort_by(|a, b| a.name.cmp(&b.name));
    if let Some(pair) = tunables.windows(2).find(|pair| pair[0].name == pair[1].name) {
        bail!("the setting {:?} is given twice", pair[0].name);
    }
    Ok(tunables)
}

/// A file of `NAME=VALUE` lines, with blank lines and `#` comments. A missing file has none.
pub fn read_tunables(path: &Path) -> Result<Vec<Tunable>> {
    if !path.is_file() {
        return Ok(Vec::new());
    }
    let text = std::fs::read_to_string(path).with_context(|| cannot_read(path))?;
    let lines = text.trim_start_matches('\u{feff}').lines().zip(1..);
    let settings = lines.filter(|(line, _)| !line.trim().is_empty() && !line.starts_with('#'));
    let tunables =
        settings.map(|(line, number)| parse_tunable(line).with_context(|| format!("{}:{number}", path.display())));
    checked_tunables(tunables.collect::<Result<_>>()?)
}

/// Names a plugin together with its settings.
pub fn identity(digest: &str, tunables: &[Tunable]) -> String {
    rollgate::digest(serde_json::json!([digest, tunables]).to_string().as_bytes())
}
