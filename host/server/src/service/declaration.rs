//! `NAME.plugin.yaml` in a plugin folder: what should run for one policy.
//!
//! This file reads one. `watcher` notices when they change, `task` finds which entries are due, `pull` gets their
//! bytes without holding anything up, `follower` puts them in place, and `lag` sets them beside what runs.

mod follower;
mod lag;
mod pull;
mod task;
mod watcher;

pub use lag::Declared;
pub(super) use lag::LagGauge;
pub(super) use watcher::Declarations;

use super::Host;
use super::folder::Folder;
use crate::files;
use crate::source::{PublicKey, Source, bundle_path};
use crate::store::{Role, StoredVersions, Version};
use anyhow::{Context, Result, bail, ensure};
use rollgate::cases::Case;
use rollgate::input::Documents;
use rollgate::json::AnyPolicy;
use rollgate::swap::Digest;
use rollgate::{Setup, Tunable};
use schemars::JsonSchema;
use serde::Deserialize;
use std::path::{Path, PathBuf};

const SUFFIXES: [&str; 2] = [".plugin.yaml", ".plugin.yml"];
/// As much as a ConfigMap holds.
const MAX_FILE_BYTES: u64 = 1 << 20;
const BUILTIN: &str = "builtin";

/// What should run for one policy. Paths are relative to the plugin folder.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct DeclarationFile {
    /// The policy's name.
    policy: String,
    /// A cosign public key, which must have signed everything that is named here.
    key: Option<String>,
    /// The plugin that decides.
    active: EntryFile,
    /// A plugin that watches live snapshots without deciding them.
    shadow: Option<EntryFile>,
    /// The team's rules, which hold for both.
    rules: Option<EntryFile>,
}

/// One component, and what it must pass.
#[derive(Default, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct EntryFile {
    /// `oci://REGISTRY/NAME:TAG`, `oci://REGISTRY/NAME@DIGEST` or a file. Under `active` it may be `builtin`.
    source: String,
    /// The component's digest. It may be left out if the source has an `@DIGEST`.
    digest: Option<Digest>,
    /// Entries of `settings.custom`, as from `swap --set`.
    #[serde(default)]
    #[schemars(with = "std::collections::BTreeMap<String, serde_json::Value>")]
    custom: Vec<Tunable>,
    /// A case file, or a folder of them.
    cases: Option<String>,
    /// A setup file, for the checks of a component that reads labels or time.
    setup: Option<String>,
    /// Admit it although `verify` finds that it can stall.
    allow_stall: Option<bool>,
}

/// The JSON Schema of a declaration.
pub fn schema() -> serde_json::Value {
    schemars::schema_for!(DeclarationFile).to_value()
}

/// Whether a file of this name is a declaration.
pub fn is_declaration(name: &str) -> bool {
    SUFFIXES.iter().any(|suffix| name.ends_with(suffix))
}

/// A declaration that has been read, together with the files that it names.
struct Declaration {
    policy: AnyPolicy,
    key: Option<PublicKey>,
    /// None is the built-in plugin.
    active: Option<Entry>,
    shadow: Option<Entry>,
    rules: Option<Entry>,
}

/// What a declaration can fill.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Active,
    Shadow,
    Rules,
}

impl Place {
    fn name(self) -> &'static str {
        match self {
            Self::Active => "active",
            Self::Shadow => "shadow",
            Self::Rules => "rules",
        }
    }

    fn role(self) -> Role {
        if self == Self::Rules { Role::Rules } else { Role::Plugin }
    }

    /// What is there now.
    fn version(self, stored: &StoredVersions) -> Option<&Version> {
        let versions = &stored.of(self.role()).versions;
        if self == Self::Shadow { versions.shadow() } else { versions.active() }
    }
}

struct Entry {
    source: Source,
    digest: Option<Digest>,
    tunables: Vec<Tunable>,
    cases: Vec<Case>,
    setup: Setup,
    allow_stall: bool,
}

/// Reads one declaration.
struct Reader<'a> {
    host: &'a Host,
    folder: &'a Folder,
    /// Is told of each file that the result depends on, before that is read.
    watch: &'a mut dyn FnMut(&Path),
}

impl Reader<'_> {
    /// None for a YAML file that is something else, such as cases.
    fn read(&mut self, name: &str) -> Result<Option<Declaration>> {
        let text = files::read_text(&self.path(name), MAX_FILE_BYTES);
        let has_field = |field| text.as_ref().is_ok_and(|text| text.lines().any(|line| line.starts_with(field)));
        if !is_declaration(name) {
            ensure!(
                !(has_field("policy:") && has_field("active:")),
                "a declaration's name must end in {}",
                SUFFIXES[0]
            );
            return Ok(None);
        }
        let text = text?;
        let mut documents = Documents::new(text.as_bytes())?;
        let document = documents.next().context("it is empty")??;
        let file: DeclarationFile = document.parse()?;
        let names_key = document.has_field("key");
        ensure!(documents.next().is_none(), "it holds several documents; give each policy a file of its own");

        let policy = self.host.catalog.find(&file.policy);
        let policy = policy.with_context(|| format!("policy: there is no policy {:?}", file.policy))?;
        // A template whose variable is unset leaves this behind, and it must not switch the demand off.
        ensure!(file.key.is_some() || !names_key, "key: it has no value; name a public key, or take the line out");
        let key = file.key.map(|key| PublicKey::read(&self.path(&key))).transpose().context("key")?;
        let active = if file.active.source == BUILTIN {
            let is_bare = file.active == EntryFile { source: BUILTIN.into(), ..EntryFile::default() };
            ensure!(is_bare, "active: the built-in plugin takes nothing beside its source");
            None
        } else {
            Some(self.entry(policy, file.active).context("active")?)
        };
        let shadow = file.shadow.map(|entry| self.entry(policy, entry)).transpose().context("shadow")?;
        let rules = file.rules.map(|entry| self.entry(policy, entry)).transpose().context("rules")?;
        Ok(Some(Declaration { policy, key, active, shadow, rules }))
    }

    fn entry(&mut self, policy: AnyPolicy, entry: EntryFile) -> Result<Entry> {
        let source = self.source(&entry.source).context("source")?;
        ensure!(
            entry.digest.is_some() || source.is_pinned(),
            "digest: it is missing, and a tag or a file may not hold the same bytes everywhere. \
             Give the one that `rollgate swap --dry-run` prints"
        );
        let cases = entry.cases.map_or(Ok(Vec::new()), |name| self.cases(policy, &name)).context("cases")?;
        let setup = entry.setup.map_or(Ok(Setup::default()), |name| self.setup(&name)).context("setup")?;
        let tunables = files::checked_tunables(entry.custom).context("custom")?;
        Ok(Entry {
            source,
            digest: entry.digest,
            tunables,
            cases,
            setup,
            allow_stall: entry.allow_stall.unwrap_or(false),
        })
    }

    fn source(&mut self, text: &str) -> Result<Source> {
        ensure!(text != BUILTIN, "only the active plugin can be the built-in one");
        let source = Source::parse(Path::new(text))?;
        if source != Source::File(text.into()) {
            return Ok(source);
        }
        let path = self.path(text);
        let folder_of_file = path.parent().and_then(|parent| parent.canonicalize().ok());
        if text.ends_with(".wasm") && folder_of_file == self.folder.path.canonicalize().ok() {
            bail!("a NAME.wasm in the plugin folder is swapped in by itself; move it to another folder");
        }
        (self.watch)(&bundle_path(&path));
        Ok(Source::File(path))
    }

    fn cases(&mut self, policy: AnyPolicy, name: &str) -> Result<Vec<Case>> {
        let (path, catalog) = (self.path(name), &self.host.catalog);
        // Opening a pipe would block the whole folder.
        ensure!(path.is_file() || path.is_dir(), "there is no file or folder {}", path.display());
        let cases = (self.folder.read_cases)(&path, catalog)?;
        let is_of_policy = |case: &Case| catalog.find(&case.policy).is_some_and(|its| its.name == policy.name);
        ensure!(cases.iter().any(is_of_policy), "found no case of {}", policy.name);
        Ok(cases)
    }

    fn setup(&mut self, name: &str) -> Result<Setup> {
        let path = self.path(name);
        ensure!(path.is_file(), "there is no file {}", path.display());
        files::read_setup(&path)
    }

    fn path(&mut self, name: &str) -> PathBuf {
        let path = self.folder.path.join(name);
        (self.watch)(&path);
        path
    }
}
