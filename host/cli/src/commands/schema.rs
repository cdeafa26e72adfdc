//! `schema`: prints a JSON Schema, or the OpenAPI document.

use super::options::Context;
use anyhow::{Context as _, Result};
use serde_json::{Value, json};
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Schema {
    of: Document,
    /// Needed for all but `cases`, `setup`, `declaration` and `openapi`
    policy: Option<String>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Document {
    Snapshot,
    /// The body of `apply`
    Apply,
    Decision,
    Effect,
    /// A case file
    Cases,
    /// A setup file
    Setup,
    /// A plugin folder's NAME.plugin.yaml
    Declaration,
    Openapi,
}

impl Schema {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let policy = self.policy.as_ref().map(|name| context.policy(name)).transpose()?;
        let schemas = || policy.map(|policy| policy.schemas()).context("name a policy");
        let mut schema = match self.of {
            Document::Snapshot => schemas()?.snapshot,
            Document::Apply => schemas()?.apply,
            Document::Decision => schemas()?.decision,
            Document::Effect => schemas()?.effect,
            Document::Cases => {
                let policies = policy.as_ref().map_or(context.catalog.policies(), std::slice::from_ref);
                let cases: Vec<Value> = policies.iter().map(|policy| policy.schemas().case).collect();
                let case = json!({"$ref": "#/$defs/case"});
                json!({"oneOf": [case, {"type": "array", "items": case}], "$defs": {"case": {"oneOf": cases}}})
            }
            Document::Setup => rollgate::Setup::schema(),
            Document::Declaration => rollgate_server::service::declaration::schema(),
            Document::Openapi => rollgate_server::http::openapi::document(&context.catalog),
        };
        if !matches!(self.of, Document::Openapi) {
            schema["$schema"] = "https://json-schema.org/draft/2020-12/schema".into();
        }
        context.out.either(&schema, || format!("{schema:#}"))?;
        Ok(ExitCode::SUCCESS)
    }
}
