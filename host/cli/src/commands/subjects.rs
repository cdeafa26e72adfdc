//! `subjects`, `reset` and `forget`.

use super::options::{Context, StoreOption};
use crate::output::{Output, Style, plain};
use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use rollgate::json::Failure;
use rollgate::policy::SubjectState;
use rollgate_server::service::lifecycle::{self, Edited, Listed, Target};
use rollgate_server::service::precondition::Precondition;
use rollgate_server::store::{Missing, Selection, Store};
use std::process::ExitCode;

/// Subjects read from the store at a time.
const PAGE: u64 = 1000;

#[derive(clap::Args)]
pub struct Subjects {
    /// Only this policy
    policy: Option<String>,
    /// Only subjects in this state
    #[arg(long, value_parser = states())]
    state: Option<SubjectState>,
    #[command(flatten)]
    store: StoreOption,
}

fn states() -> impl TypedValueParser<Value = SubjectState> {
    PossibleValuesParser::new(SubjectState::ALL.iter().map(|state| state.name()))
        .try_map(|name| SubjectState::named(&name).ok_or("there is no such state"))
}

impl Subjects {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let policy = self.policy.map(|name| context.policy(&name)).transpose()?.map(|policy| policy.name);
        let (out, store) = (context.out, self.store.read()?);
        if !out.json {
            out.text(out.paint(Style::Faint, columns(["POLICY", "SUBJECT", "REV", "STATE", "SINCE (UTC)", "REASON"])))?;
        }
        let mut last: Option<Listed> = None;
        loop {
            let after = last.as_ref().map(|last| (last.policy.as_str(), last.subject.as_str()));
            let page = store.summaries(Selection { policy, state: self.state, after }, PAGE)?;
            if page.is_empty() {
                return Ok(ExitCode::SUCCESS);
            }
            for subject in page.into_iter().map(Listed::from) {
                out.either(&subject, || row(out, &subject))?;
                last = Some(subject);
            }
        }
    }
}

fn columns([policy, subject, revision, state, since, reason]: [&str; 6]) -> String {
    format!("{policy:<12}  {subject:<24}  {revision:>7}  {state:<7}  {since:<19.19}  {reason}")
}

fn row(out: Output, Listed { policy, subject, position }: &Listed) -> String {
    let (revision, since) = (position.revision.to_string(), position.since.replace('T', " "));
    let text = columns([policy, &plain(subject), &revision, position.state.name(), &since, &position.reason]);
    if position.state >= SubjectState::Stuck { out.paint(Style::Bad, text) } else { plain(text) }
}

/// The arguments of `reset` and of `forget`.
#[derive(clap::Args)]
pub struct Edit {
    policy: String,
    /// The pool, rollout or apply
    #[arg(long, value_name = "NAME")]
    subject: String,
    /// Only this compartment [default: the whole subject]
    #[arg(long, value_name = "NAME")]
    compartment: Option<String>,
    /// Act only if the subject is at this revision
    #[arg(long, value_name = "N")]
    if_revision: Option<u64>,
    #[command(flatten)]
    store: StoreOption,
}

type Change = fn(&Store, Target, Option<&str>) -> Result<Edited, Failure>;

impl Edit {
    pub fn reset(self, context: &Context) -> Result<ExitCode> {
        self.run(context, lifecycle::reset, "reset")
    }

    pub fn forget(self, context: &Context) -> Result<ExitCode> {
        self.run(context, lifecycle::forget, "forgot")
    }

    fn run(self, context: &Context, change: Change, verb: &str) -> Result<ExitCode> {
        let precondition = &Precondition::revision(self.if_revision);
        let target = Target { policy: context.policy(&self.policy)?, subject: &self.subject, precondition };
        let edited = change(&self.store.open(Missing::TreatAsEmpty)?, target, self.compartment.as_deref())?;
        context.out.either(&edited, || {
            let Edited { subject, revision, .. } = &edited;
            plain(match &edited.compartment {
                Some(name) => format!("revision {revision}  {verb} compartment {name} of {subject}"),
                None if *revision == 0 => format!("{verb} {subject}"),
                None => format!("revision {revision}  {verb} every compartment of {subject}"),
            })
        })?;
        Ok(ExitCode::SUCCESS)
    }
}
