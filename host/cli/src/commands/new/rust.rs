//! A new project in Rust, which builds with plain `cargo build`.

use super::project::Project;
use anyhow::{Context as _, Result};
use include_dir::{Dir, include_dir};
use std::path::Path;

/// `project/` has what every project gets. `plugin/` and `rules/` have the rest, with each policy's first code.
static TEMPLATES: Dir = include_dir!("$CARGO_MANIFEST_DIR/scaffold/rust");
/// Links to the contract, the SDK and the built-in plugins, so a new project never lags behind them.
static VENDOR: Dir = include_dir!("$CARGO_MANIFEST_DIR/scaffold/vendor");

pub fn write(project: &Project) -> Result<()> {
    let (kind, policy) = (project.kind(), project.policy.name);
    let missing = || format!("{policy} has no Rust project to start from");
    let starter = TEMPLATES.get_file(format!("{kind}/starters/{policy}.rs.in")).with_context(missing)?;
    project.write("src/lib.rs", starter.contents())?;
    project.copy(TEMPLATES.get_dir("project").with_context(missing)?)?;
    project.copy_to("", TEMPLATES.get_dir(kind).with_context(missing)?, &|folder| !folder.ends_with("starters"))?;

    // Of the crates, a plugin needs the SDK and its policy's built-in plugin. Rules need the SDK alone.
    let is_needed = |folder: &Path| {
        let is_crate = folder.parent() == Some(Path::new("guests"));
        !is_crate || folder.ends_with("sdk") || !project.is_rules && folder.ends_with(policy)
    };
    project.copy_to("vendor/", &VENDOR, &is_needed)
}
