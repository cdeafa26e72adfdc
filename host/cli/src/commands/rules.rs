//! `--rules`, for the commands that run a plugin from a file.

use super::options::Context;
use crate::files;
use anyhow::Result;
use rollgate::json::{AnyPlugin, AnyRules, Component, Failure, Kind};
use rollgate::{Sandbox, Tunable};
use std::path::PathBuf;

#[derive(clap::Args)]
pub struct RulesOption {
    /// The team's rules, which may forbid any decision that acts
    #[arg(long, value_name = "WASM")]
    pub rules: Option<PathBuf>,
    /// As --set, for the rules. They do not see the plugin's entries
    #[arg(long, value_name = "NAME=VALUE", value_parser = rollgate::input::parse_tunable, requires = "rules")]
    rules_set: Vec<Tunable>,
}

impl RulesOption {
    /// None without `--rules`.
    pub fn load(&self, context: &Context, sandbox: &Sandbox) -> Result<Option<AnyRules>> {
        let Some(path) = &self.rules else { return Ok(None) };
        self.load_bytes(context, sandbox, &context.read_plugin(path)?).map(Some)
    }

    /// `wasm` is the content of the file that `--rules` names.
    pub fn load_bytes(&self, context: &Context, sandbox: &Sandbox, wasm: &[u8]) -> Result<AnyRules> {
        match context.catalog.load_any(sandbox, wasm).map_err(|fault| Failure::from(fault.of_rules()))? {
            Component::Rules(rules) => Ok(rules.with_tunables(files::checked_tunables(self.rules_set.clone())?)),
            Component::Plugin(_) => {
                Err(Failure::new(Kind::Fault, "the rules component would not load: it is a plugin").into())
            }
        }
    }

    /// The plugin under the rules, if any were named.
    pub fn apply(&self, context: &Context, sandbox: &Sandbox, plugin: &AnyPlugin) -> Result<AnyPlugin> {
        Ok(plugin.with_rules(self.load(context, sandbox)?.as_ref()).map_err(Failure::from)?)
    }
}
