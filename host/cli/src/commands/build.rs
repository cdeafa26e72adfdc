//! `rollgate build`: makes a component of a project in Go or in Rust.

mod go;
mod rust;

use super::options::Context;
use crate::output::{note, plain};
use anyhow::{Context as _, Result, bail};
use bytesize::ByteSize;
use rollgate_server::files::cannot_read;
use serde_json::json;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Build {
    /// The folder of a Go program or of a Rust crate
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Where to write the component [default: DIR/plugin.wasm]
    #[arg(short, long, value_name = "WASM")]
    output: Option<PathBuf>,
}

impl Build {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let component = if self.dir.join("Cargo.toml").is_file() {
            rust::build(&self.dir)?
        } else if has_go_files(&self.dir).with_context(|| cannot_read(&self.dir))? {
            go::build(&self.dir, &context.catalog)?
        } else {
            bail!("{} has no Cargo.toml and no Go files; `rollgate new` writes a project", self.dir.display());
        };
        let path = self.output.unwrap_or_else(|| self.dir.join("plugin.wasm"));
        write_whole(&path, &component).with_context(|| format!("cannot write {}", path.display()))?;

        let (size, limit) = (ByteSize(component.len() as u64), context.limits.max_plugin_size);
        if size > limit {
            note(format!("it is over the size limit of {limit}, so it loads only with a larger --max-plugin-size"));
        }
        let digest = rollgate::digest(&component);
        let data = json!({"file": path.to_string_lossy(), "bytes": component.len(), "digest": digest});
        context.out.either(&data, || plain(format!("Wrote {} ({size}), {digest}", path.display())))?;
        Ok(ExitCode::SUCCESS)
    }
}

fn has_go_files(dir: &Path) -> std::io::Result<bool> {
    Ok(dir.read_dir()?.flatten().any(|entry| entry.path().extension().is_some_and(|ending| ending == "go")))
}

/// A server that watches the folder never sees half a file.
fn write_whole(path: &Path, content: &[u8]) -> std::io::Result<()> {
    let unfinished = path.with_added_extension("unfinished");
    std::fs::write(&unfinished, content)?;
    std::fs::rename(&unfinished, path).inspect_err(|_| drop(std::fs::remove_file(&unfinished)))
}
