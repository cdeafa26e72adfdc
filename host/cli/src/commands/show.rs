//! `show`: one subject's story.

mod chart;
mod html;
mod text;

use super::options::Context;
use super::source::{Source, flag};
use crate::files;
use anyhow::Result;
use rollgate::json::{Failure, Kind};
use rollgate_server::service::lifecycle::Listed;
use rollgate_server::service::story::{self, Action, Problem, Story};
use std::path::PathBuf;
use std::process::ExitCode;

#[derive(clap::Args)]
pub struct Show {
    policy: String,
    /// The pool, rollout or apply
    #[arg(long, value_name = "NAME")]
    subject: String,
    /// Say what this node, instance or request waits for, and tell only its part of the history
    #[arg(long, value_name = "NAME")]
    node: Option<String>,
    /// Also write the whole story as one page. With `-`, print only that page
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
    #[command(flatten)]
    source: Source,
}

impl Show {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let policy = context.policy(&self.policy)?;
        let mut story = match self.source.client()? {
            Some(client) => client.story(policy.name, &self.subject)?,
            None => story::tell(&self.source.store.read()?, policy, &self.subject)?,
        };
        for problem in &mut story.problems {
            problem.command = self.command_for(policy.name, problem);
        }
        if let Some(path) = &self.html {
            // A container may have no folder to write to.
            if path.as_os_str() == "-" {
                context.out.text(html::page(&story).trim_end())?;
                return Ok(ExitCode::SUCCESS);
            }
            files::write(path, html::page(&story))?;
        }
        if let Some(name) = &self.node {
            keep_to_node(&mut story, name)?;
        }
        context.out.either(&story, || text::story(context.out, &story, self.node.is_some()))?;
        Ok(ExitCode::SUCCESS)
    }

    fn command_for(&self, policy: &str, problem: &Problem) -> Option<String> {
        match problem.action.as_ref()? {
            Action::Reset => {
                let compartment = problem.compartment.as_ref().map_or(String::new(), |name| flag("compartment", name));
                Some(self.source.command(&format!("reset {policy}{}{compartment}", flag("subject", &self.subject))))
            }
            // No route changes a plugin.
            Action::Rollback { .. } | Action::RollbackRules { .. } if self.source.is_server() => None,
            Action::Rollback { from } => Some(self.source.command(&format!("rollback {policy}{}", flag("from", from)))),
            Action::RollbackRules { from } => {
                Some(self.source.command(&format!("rollback {policy} --rules{}", flag("from", from))))
            }
        }
    }
}

/// A node that has left is still in the history.
fn keep_to_node(story: &mut Story, name: &str) -> Result<(), Failure> {
    story.history.retain(|event| event.nodes.iter().any(|node| node == name));
    if story.history.is_empty() && story.nodes.iter().all(|node| node.name != name) {
        let Listed { subject, .. } = &story.subject;
        let names: Vec<&str> = story.nodes.iter().map(|node| node.name.as_str()).collect();
        let known = if names.is_empty() { "none".into() } else { story::list(&names) };
        let message = format!("{subject:?} has no node {name:?}; it has {known}");
        return Err(Failure::new(Kind::NotFound, message).at("node"));
    }
    story.nodes.retain(|node| node.name == name);
    Ok(())
}
