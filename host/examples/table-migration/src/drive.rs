//! The drive: polls the engine, asks the revert gate, and performs the effects.

use crate::engine;
use crate::storage::{self, PendingRequest, Record};
use anyhow::{Context, anyhow, bail};
use rollgate::v2::revert_gate::{
    self, Action, Answer, Claim, Effect, Mode, Next, Reply, ReplyTo, Request, RevertGate, Scope, Settings, Snapshot,
    State, Status, Verdict, Window,
};
use rollgate::{Plugin, Setback, Timestamp};
use rusqlite::Connection;
use std::collections::HashMap;
use std::time::{Duration, Instant, SystemTime};

const POLL: Duration = Duration::from_millis(50);

pub struct Drive {
    db: Connection,
    plugin: Plugin<RevertGate>,
    settings: Settings,
    lease: i64,
    /// The engine's answers, and when each came. A crash loses them, and the next drive repeats the command.
    replies: HashMap<Asker, (Reply, Instant)>,
}

#[derive(PartialEq, Eq, Hash)]
enum Asker {
    Request(i64),
    Window,
}

impl Drive {
    /// Takes over the migration. An earlier drive aborts at its next `Store`, which precedes every command.
    pub fn claim(db: Connection, plugin: Plugin<RevertGate>, settings: Settings) -> rusqlite::Result<Self> {
        Ok(Self { lease: storage::claim(&db)?, db, plugin, settings, replies: HashMap::new() })
    }

    /// Drives until the work is at rest, and returns the stored state.
    pub fn run(&mut self) -> anyhow::Result<State> {
        loop {
            match self.round() {
                Ok(Next::KeepDriving) => {}
                Ok(Next::StandDown) => return Ok(storage::read(&self.db)?.state),
                Ok(Next::Abort) => bail!("the drive gave up; the migration is left to another"),
                // Leaving now could abandon an open window.
                Err(error) => eprintln!("drive: {error:#}"),
            }
            std::thread::sleep(POLL);
        }
    }

    /// One decision. After an error nothing was stored or sent.
    pub fn round(&mut self) -> anyhow::Result<Next> {
        // This engine has no thread of its own. Its trouble must not keep an operator's cancel waiting.
        if let Err(error) = engine::work(&mut self.db) {
            eprintln!("engine: {error}");
        }
        let progress = engine::poll(&self.db).inspect_err(|error| eprintln!("engine: {error}")).ok();
        let record = storage::read(&self.db)?;
        let approved = self.plugin.decide(&self.snapshot(progress, &record))?;

        // No effect stores a pending verdict, but its message may be all that tells of a command that keeps failing.
        for (request, verdict) in record.pending.iter().zip(&approved.decision().verdicts) {
            if let (Status::Pending, Some(message)) = (verdict.status, &verdict.message)
                && let Err(error) = storage::explain(&self.db, request.id, message)
            {
                eprintln!("drive: {error}");
            }
        }

        let mut next = Next::KeepDriving;
        let setbacks = approved.execute(&mut |effect: &Effect| {
            match effect {
                Effect::Store { new_state, resolved, .. } => self.store(&record, *new_state, resolved)?,
                Effect::Send { command, reply_to } => self.send(&record, *command, *reply_to)?,
                Effect::StandDown => next = Next::StandDown,
                Effect::Abort => next = Next::Abort,
            }
            Ok(())
        });
        for (_, setback) in setbacks {
            eprintln!("drive: {setback}");
        }
        Ok(next)
    }

    fn snapshot(&self, progress: Option<engine::Progress>, record: &Record) -> Snapshot {
        let now = Timestamp::from(SystemTime::now());
        let claim = if self.lease == 1 { Claim::Fresh } else { Claim::Resumed };
        let drive = revert_gate::Drive { mode: Mode::Grouped, claim, scope: Scope::WholeApply };
        let window_age = progress.as_ref().and_then(|progress| progress.window_age);

        // It lists no tasks: with one table, the migration's state says it all.
        let mut snapshot = Snapshot::new(record.state, drive);
        snapshot.now = Some(now);
        snapshot.engine = progress.map(|progress| progress.phase);
        snapshot.window = window_age.map(|age_seconds| Window { age_seconds, reply: self.reply_to(Asker::Window) });
        snapshot.requests = record.pending.iter().map(|pending| self.request(pending, now)).collect();
        snapshot.settings = self.settings.clone();
        snapshot
    }

    fn request(&self, pending: &PendingRequest, now: Timestamp) -> Request {
        let mut request = Request::new(pending.action);
        request.reply = self.reply_to(Asker::Request(pending.id));
        // `decide` remembers nothing, so the age comes from our own records.
        request.age_seconds = now.seconds().saturating_sub_signed(pending.asked_at).try_into().ok();
        request
    }

    fn reply_to(&self, asker: Asker) -> Option<Reply> {
        let (mut reply, received) = self.replies.get(&asker)?.clone();
        reply.age_seconds = received.elapsed().as_secs().try_into().unwrap_or(u32::MAX);
        Some(reply)
    }

    /// One transaction, conditional on the lease and on the rows that were read.
    fn store(
        &mut self,
        read: &Record,
        new_state: Option<State>,
        resolved: &[Verdict],
    ) -> Result<(), Setback<anyhow::Error>> {
        let tx = self.db.transaction().context("cannot lock the records")?;
        let now = storage::read(&tx).context("cannot read the records")?;
        if now.lease != self.lease {
            return Err(Setback::Fenced(anyhow!("another drive holds the lease")));
        }
        if now != *read {
            return Err(Setback::Failed(anyhow!("the records changed during the round, so it is dropped")));
        }
        let written = storage::write(&tx, new_state.unwrap_or(read.state), resolved);
        Ok(written.and_then(|()| tx.commit()).context("cannot write the records")?)
    }

    fn send(&mut self, read: &Record, command: Action, reply_to: ReplyTo) -> anyhow::Result<()> {
        let asker = match reply_to {
            ReplyTo::Window => Asker::Window,
            ReplyTo::Request => {
                let request = read.pending.iter().find(|request| request.action == command);
                Asker::Request(request.context("no such request")?.id)
            }
        };
        let result = engine::send(&mut self.db, command);
        let reply = result.as_ref().cloned().unwrap_or_else(|error| {
            let mut unanswered = Reply::new(Answer::Unanswered, 0);
            unanswered.message = Some(error.to_string());
            unanswered
        });
        self.replies.insert(asker, (reply, Instant::now()));
        Ok(result.map(drop)?)
    }
}
