//! A new project in Go, which builds with `rollgate build` and no network.

use super::project::Project;
use anyhow::{Context as _, Result};
use include_dir::{Dir, include_dir};

/// `project/` has what every project gets, `plugin/` and `rules/` the rest, and `starters/` each policy's first code.
/// `sdk` is a link to the SDK, so a new project never lags behind it.
static TEMPLATES: Dir = include_dir!("$CARGO_MANIFEST_DIR/scaffold-go");

/// The folders of the SDK that only its own tests use.
const LEFT_OUT: [&str; 3] = ["sdk/examples", "sdk/internal/contracttest", "sdk/testing"];

pub fn write(project: &Project) -> Result<()> {
    let (kind, policy) = (project.kind(), project.policy.name);
    let folder =
        |name: &str| TEMPLATES.get_dir(name).with_context(|| format!("{policy} has no Go project to start from"));
    for name in [&format!("starters/{kind}/{policy}"), "project", kind] {
        project.copy(folder(name)?)?;
    }
    copy_sdk(project, folder("sdk")?)
}

fn copy_sdk(project: &Project, folder: &Dir) -> Result<()> {
    for file in folder.files() {
        let path = file.path().to_string_lossy();
        if !path.ends_with("_test.go") {
            project.write(&path, file.contents())?;
        }
    }
    let mut wanted = folder.dirs().filter(|inner| !LEFT_OUT.iter().any(|name| inner.path().ends_with(name)));
    wanted.try_for_each(|inner| copy_sdk(project, inner))
}
