//! The files that a user names: plugins, inputs and outputs.

use anyhow::{Context, Result};
use rollgate::input::Documents;
use rollgate_server::files::cannot_read;
use std::fs::File;
use std::path::Path;

pub use rollgate_server::files::{checked_tunables, read_plugin, read_setup};

pub fn write(path: &Path, text: String) -> Result<()> {
    std::fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
}

/// Standard input for none or `-`.
pub fn documents(path: Option<&Path>) -> Result<Documents<'static>> {
    match path.filter(|path| *path != Path::new("-")) {
        Some(path) => File::open(path).and_then(Documents::new).with_context(|| cannot_read(path)),
        None => Documents::new(std::io::stdin()).context("cannot read standard input"),
    }
}
