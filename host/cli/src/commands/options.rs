//! What several commands share.

use super::numbers;
use crate::files;
use crate::output::{Output, note};
use anyhow::{Context as _, Result};
use bytesize::ByteSize;
use clap::Args;
use rollgate::json::{AnyPlugin, AnyPolicy, Catalog, Failure};
use rollgate::{Sandbox, Setup, Tunable};
use rollgate_server::service::Host;
use rollgate_server::store::{Missing, Store};
use std::path::{Path, PathBuf};

#[derive(Args)]
#[command(next_help_heading = "Limits on plugins")]
pub struct Limits {
    /// Size of a plugin's file
    #[arg(long, global = true, value_name = "SIZE", default_value = "8MiB", env = "ROLLGATE_MAX_PLUGIN_SIZE")]
    #[arg(value_parser = numbers::size)]
    pub max_plugin_size: ByteSize,
    /// Memory of one call
    #[arg(long, global = true, value_name = "SIZE", default_value = "128MiB", env = "ROLLGATE_MAX_MEMORY")]
    #[arg(value_parser = numbers::size)]
    max_memory: ByteSize,
    /// Size of a decision, plus 1 KiB for each list element in the snapshot
    #[arg(long, global = true, value_name = "SIZE", default_value = "1MiB", env = "ROLLGATE_MAX_RESULT")]
    #[arg(value_parser = numbers::size)]
    max_result: ByteSize,
    /// Instructions of one call, plus 50,000 for each list element in the snapshot
    #[arg(long, global = true, value_name = "N", default_value = "100000000", env = "ROLLGATE_FUEL")]
    #[arg(value_parser = numbers::whole::<u64>)]
    fuel: u64,
    /// Time of one call
    #[arg(long, global = true, value_name = "TIME", default_value = "2s", env = "ROLLGATE_DEADLINE")]
    deadline: humantime::Duration,
}

#[derive(Args)]
pub struct StoreOption {
    /// A SQLite file or a postgres:// URL
    #[arg(long, value_name = "STORE", default_value = "rollgate.db", env = "ROLLGATE_STORE", hide_env_values = true)]
    store: String,
}

impl StoreOption {
    /// For a command that writes. An earlier format is migrated.
    pub fn open(&self, missing: Missing) -> Result<Store> {
        Ok(noting_if_missing(Store::open(&self.store, missing)?))
    }

    /// The store, if it is another than a command without `--store` would use.
    pub fn if_not_default(&self) -> Option<&str> {
        let default = std::env::var("ROLLGATE_STORE").unwrap_or("rollgate.db".into());
        Some(self.store.as_str()).filter(|store| *store != default)
    }

    /// For a command that only reads.
    pub fn read(&self) -> Result<Store> {
        Ok(noting_if_missing(Store::open_to_read(&self.store)?))
    }
}

fn noting_if_missing(store: Store) -> Store {
    if store.is_missing() {
        note("there is no store yet; check --store or ROLLGATE_STORE");
    }
    store
}

#[derive(Args)]
pub struct Tunables {
    /// Give the plugin a `settings.custom` entry wherever a snapshot lacks it
    #[arg(long, value_name = "NAME=VALUE", value_parser = rollgate::input::parse_tunable)]
    set: Vec<Tunable>,
}

impl Tunables {
    pub fn give(&self, plugin: AnyPlugin) -> Result<AnyPlugin> {
        Ok(plugin.with_tunables(self.checked()?))
    }

    pub fn checked(&self) -> Result<Vec<Tunable>> {
        files::checked_tunables(self.set.clone())
    }
}

#[derive(Args)]
pub struct SetupOption {
    /// Labels, instants and custom values to check the plugin with, as JSON or YAML. No live call gets them
    #[arg(long, value_name = "FILE")]
    setup: Option<PathBuf>,
}

impl SetupOption {
    /// The empty setup if none is named.
    pub fn read(&self) -> Result<Setup> {
        self.setup.as_deref().map_or(Ok(Setup::default()), files::read_setup)
    }
}

pub struct Context {
    pub catalog: Catalog,
    pub worlds: rollgate_model::Worlds,
    pub limits: Limits,
    pub out: Output,
}

impl Context {
    pub fn policy(&self, name: &str) -> Result<AnyPolicy> {
        self.catalog.find(name).with_context(|| {
            let names: Vec<_> = self.catalog.policies().iter().map(|policy| policy.name).collect();
            format!("there is no policy {name:?}; expected one of {}", names.join(", "))
        })
    }

    /// For a command that makes one call at a time.
    pub fn sandbox(&self) -> Result<Sandbox> {
        Ok(Sandbox::new(self.sandbox_limits(1))?)
    }

    pub fn sandbox_limits(&self, concurrency: u32) -> rollgate::Limits {
        let mut limits = rollgate::Limits::default();
        limits.concurrency = concurrency;
        limits.fuel = self.limits.fuel;
        limits.deadline = self.limits.deadline.into();
        limits.memory_bytes = self.limits.max_memory.as_u64().min(4 << 30) as usize;
        limits.result_bytes = self.limits.max_result.as_u64() as usize;
        // Files are capped as they are read. What a swap has admitted must load on every server.
        limits.plugin_bytes = usize::MAX;
        limits
    }

    pub fn host(&self, sandbox: Sandbox, store: Store) -> Host {
        Host::new(self.catalog.clone(), self.worlds.clone(), sandbox, store)
    }

    /// A component, also from a file that holds a core module.
    pub fn read_plugin(&self, path: &Path) -> Result<Vec<u8>> {
        let wasm = files::read_plugin(path, self.limits.max_plugin_size.as_u64())?;
        Ok(rollgate_server::component::from_module(wasm)?)
    }

    /// A plugin of whichever policy it exports.
    pub fn load(&self, sandbox: &Sandbox, path: &Path) -> Result<AnyPlugin> {
        Ok(self.catalog.load(sandbox, &self.read_plugin(path)?).map_err(Failure::from)?)
    }

    /// The built-in plugin for a policy's name, and else a file.
    pub fn load_named(&self, sandbox: &Sandbox, name: &Path) -> Result<AnyPlugin> {
        let text = name.to_string_lossy();
        match self.catalog.policies().iter().find(|policy| policy.name == text) {
            Some(&policy) => self.load_as(sandbox, policy, None),
            None if name.exists() || text.contains(['.', '/']) => self.load(sandbox, name),
            None => self.load_as(sandbox, self.policy(&text)?, None),
        }
    }

    /// A plugin that must be of `policy`, or the built-in one.
    pub fn load_as(&self, sandbox: &Sandbox, policy: AnyPolicy, path: Option<&Path>) -> Result<AnyPlugin> {
        let wasm = path.map(|path| self.read_plugin(path)).transpose()?;
        Ok(policy.load(sandbox, wasm.as_deref().unwrap_or(policy.builtin)).map_err(Failure::from)?)
    }
}

/// An empty input is more likely a broken pipeline than a wish to do nothing.
pub fn no_snapshot() -> anyhow::Error {
    Failure::new(rollgate::json::Kind::Malformed, "the input holds no snapshot").at("").into()
}
