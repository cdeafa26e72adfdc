//! `subjects`, `reset` and `forget`.

use super::options::Context;
use super::source::{Source, flag};
use crate::output::{Output, Style, plain, time};
use anyhow::Result;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use rollgate::json::Failure;
use rollgate::policy::SubjectState;
use rollgate_server::http::client::{self, Client};
use rollgate_server::service::lifecycle::{self, Edited, Listed, Target};
use rollgate_server::service::precondition::Precondition;
use rollgate_server::service::story;
use rollgate_server::store::{Missing, Selection, Store};
use std::cmp::Reverse;
use std::process::ExitCode;

/// A longer name pushes the rest of its own line aside, and no other.
const MAX_COLUMN_WIDTH: usize = 40;
/// On a terminal, so many working subjects are listed and as many settled ones, unless a state is asked for.
const MAX_UNTROUBLED: usize = 20;

#[derive(clap::Args)]
pub struct Subjects {
    /// Only this policy
    policy: Option<String>,
    /// Only subjects in this state
    #[arg(long, value_parser = states())]
    state: Option<SubjectState>,
    #[command(flatten)]
    source: Source,
}

fn states() -> impl TypedValueParser<Value = SubjectState> {
    PossibleValuesParser::new(SubjectState::ALL.iter().map(|state| state.name()))
        .try_map(|name| SubjectState::named(&name).ok_or("there is no such state"))
}

impl Subjects {
    pub fn run(self, context: &Context) -> Result<ExitCode> {
        let policy = self.policy.as_ref().map(|name| context.policy(name)).transpose()?.map(|policy| policy.name);
        let subjects = match self.source.client()? {
            Some(client) => client.subjects(policy, self.state)?,
            None => {
                let selection = Selection { policy, state: self.state, after: None };
                self.source.store.read()?.summaries(selection, u64::MAX)?.into_iter().map(Listed::from).collect()
            }
        };
        if context.out.json {
            for subject in &subjects {
                context.out.json_line(&serde_json::to_vec(subject)?)?;
            }
        } else {
            context.out.text(self.for_people(context.out, subjects))?;
        }
        Ok(ExitCode::SUCCESS)
    }

    /// The worst come first, and of those the latest.
    fn for_people(&self, out: Output, mut subjects: Vec<Listed>) -> String {
        subjects.sort_by_cached_key(|subject| Reverse((subject.position.state, subject.position.since.clone())));
        let Some(worst) = subjects.first() else {
            let hint = "\nIf a controller runs Rollgate as its child, add --server child.";
            return format!("No subjects.{}", if self.source.is_server() || self.state.is_some() { "" } else { hint });
        };
        let mut shown = Vec::new();
        let mut counts = Vec::new();
        for alike in subjects.chunk_by(|one, other| one.position.state == other.position.state) {
            let state = alike[0].position.state;
            let room = if state >= SubjectState::Stuck || self.state.is_some() { alike.len() } else { MAX_UNTROUBLED };
            shown.extend(alike.iter().take(room));
            let rest =
                if alike.len() > room { format!(" (--state {} lists all)", state.name()) } else { String::new() };
            counts.push(format!("{} {}{rest}", alike.len(), state.name()));
        }
        let mut text = format!("{}\n\n{}", table(out, &shown), counts.join(", "));
        if worst.position.state >= SubjectState::Stuck {
            let show = format!("show {}{}", plain(&worst.policy), flag("subject", &worst.subject));
            text += &format!("\nNext: {}", self.source.command(&show));
        }
        text
    }
}

fn table(out: Output, subjects: &[&Listed]) -> String {
    let cells = |subject: &Listed| {
        let Listed { policy, subject: name, position } = subject;
        let (since, age) = (time::to_the_second(&position.since), time::age(&position.since));
        [position.state.name(), policy, name, &since, &age, story::why(subject).unwrap_or(&position.reason)].map(plain)
    };
    let mut rows =
        vec![(["STATE", "POLICY", "SUBJECT", "SINCE (UTC)", "FOR", "WHY"].map(String::from), Some(Style::Faint))];
    for subject in subjects {
        rows.push((cells(subject), (subject.position.state >= SubjectState::Stuck).then_some(Style::Bad)));
    }
    let width_of = |column: usize| {
        let widest = rows.iter().map(|(cells, _)| cells[column].chars().count()).max();
        widest.unwrap_or(0).min(MAX_COLUMN_WIDTH)
    };
    let widths: [usize; 6] = std::array::from_fn(width_of);
    let line = |(cells, style): &([String; 6], Option<Style>)| {
        let padded: Vec<String> = cells.iter().zip(widths).map(|(cell, width)| format!("{cell:width$}")).collect();
        let line = padded.join("  ");
        style.map_or(line.trim_end().into(), |style| out.paint(style, line.trim_end()))
    };
    rows.iter().map(line).collect::<Vec<_>>().join("\n")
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
    source: Source,
}

type InStore = fn(&Store, Target, Option<&str>) -> Result<Edited, Failure>;
type OnServer = fn(&Client, client::Edit) -> Result<Edited, Failure>;

impl Edit {
    pub fn reset(self, context: &Context) -> Result<ExitCode> {
        self.run(context, lifecycle::reset, Client::reset, "reset")
    }

    pub fn forget(self, context: &Context) -> Result<ExitCode> {
        self.run(context, lifecycle::forget, Client::forget, "forgot")
    }

    fn run(self, context: &Context, in_store: InStore, on_server: OnServer, verb: &str) -> Result<ExitCode> {
        let (policy, subject) = (context.policy(&self.policy)?, self.subject.as_str());
        let (compartment, if_revision) = (self.compartment.as_deref(), self.if_revision);
        let edited = match self.source.client()? {
            Some(client) => {
                on_server(&client, client::Edit { policy: policy.name, subject, compartment, if_revision })?
            }
            None => {
                let target = Target { policy, subject, precondition: &Precondition::revision(if_revision) };
                in_store(&self.source.store.open(Missing::TreatAsEmpty)?, target, compartment)?
            }
        };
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
