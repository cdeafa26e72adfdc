//! One configuration of the schema change, those of each preset, and a scenario's.

use crate::options::Preset;
use crate::scenario::ScenarioError;
use rollgate::v2::revert_gate::{Mode, Scope};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy)]
pub struct SchemaChange {
    pub(super) mode: Mode,
    pub(super) scope: Scope,
    pub(super) has_two_tasks: bool,
    pub(super) can_pause: bool,
    pub(super) has_window: bool,
    /// The engine cuts over only when it is told to.
    pub(super) defers_cutover: bool,
    /// The engine can become `idle`.
    pub(super) may_lose_work: bool,
    /// A decision may find every request old.
    pub(super) may_be_late: bool,
    /// Has what only some plugins wait for: every hour of the week, and an owner that turns a cancel down.
    pub(super) is_widened: bool,
    /// The most that the operator makes.
    pub(super) requests: u8,
    /// The most that befall the drive.
    pub(super) faults: u8,
}

/// How many requests and faults a configuration allows.
#[derive(Clone, Copy)]
pub struct Allowance {
    pub requests: u8,
    pub faults: u8,
}

impl SchemaChange {
    /// One task, on an engine that can pause and has a window, under each kind of drive.
    fn every_drive(Allowance { requests, faults }: Allowance) -> impl Iterator<Item = Self> {
        [Mode::Grouped, Mode::Sequential].into_iter().flat_map(move |mode| {
            [Scope::WholeApply, Scope::OperationOnly].map(|scope| Self {
                mode,
                scope,
                has_two_tasks: false,
                can_pause: true,
                has_window: true,
                defers_cutover: false,
                may_lose_work: false,
                may_be_late: true,
                is_widened: false,
                requests,
                faults,
            })
        })
    }

    /// Each kind of drive, on engines that can pause, have a window, or both.
    pub fn every_engine(allowance: Allowance) -> impl Iterator<Item = Self> {
        let without_window = Self::every_drive(allowance).map(|world| Self { has_window: false, ..world });
        let without_pause = Self::every_drive(allowance).map(|world| Self { can_pause: false, ..world });
        Self::every_drive(allowance).chain(without_window).chain(without_pause)
    }

    /// Each kind of drive, on an engine that waits to be told to cut over and may lose its work.
    pub fn deferring_and_losing(allowance: Allowance) -> impl Iterator<Item = Self> {
        Self::every_drive(allowance).map(|world| Self { defers_cutover: true, may_lose_work: true, ..world })
    }

    /// Each kind of drive, with two tasks on an engine that has no window.
    pub fn two_tasks(allowance: Allowance) -> impl Iterator<Item = Self> {
        Self::every_drive(allowance).map(|world| Self { has_two_tasks: true, has_window: false, ..world })
    }

    /// For a decider that reads neither the time nor the age of a request.
    pub fn never_late(self) -> Self {
        Self { may_be_late: false, ..self }
    }

    pub(super) fn kind_in_words(&self) -> String {
        let tasks = if self.has_two_tasks { " with two tasks" } else { "" };
        let pause = if self.can_pause { "can pause" } else { "cannot pause" };
        let cutover = if self.defers_cutover { ", defers its cutover" } else { "" };
        let window = if self.has_window { "a" } else { "no" };
        format!("{} {} drive{tasks}; the engine {pause}{cutover} and has {window} window", self.mode, self.scope)
    }
}

pub fn of_preset(preset: Preset) -> Vec<SchemaChange> {
    let allow = |requests, faults| Allowance { requests, faults };
    let two_tasks_at_risk = |allowance| {
        SchemaChange::two_tasks(allowance).map(|world| SchemaChange { has_window: true, may_lose_work: true, ..world })
    };
    match preset {
        Preset::Gate => SchemaChange::every_drive(allow(2, 0))
            .chain(SchemaChange::every_engine(allow(1, 1)))
            .chain(SchemaChange::deferring_and_losing(allow(1, 0)))
            .chain(SchemaChange::two_tasks(allow(2, 0)))
            .collect(),
        Preset::Standard => SchemaChange::every_engine(allow(2, 1))
            .chain(SchemaChange::deferring_and_losing(allow(2, 0)))
            .chain(SchemaChange::two_tasks(allow(2, 1)))
            .chain(two_tasks_at_risk(allow(1, 0)))
            .collect(),
        Preset::Deep => SchemaChange::every_engine(allow(3, 2))
            .chain(SchemaChange::deferring_and_losing(allow(2, 1)))
            .chain(SchemaChange::two_tasks(allow(3, 1)))
            .chain(two_tasks_at_risk(allow(2, 1)))
            .collect(),
    }
}

/// A scenario's `start`.
#[derive(Default, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Start {
    mode: Option<Mode>,
    scope: Option<Scope>,
    tasks: Option<u8>,
    can_pause: Option<bool>,
    has_window: Option<bool>,
    defers_cutover: Option<bool>,
    widened: Option<bool>,
}

impl Start {
    pub fn of(world: &SchemaChange) -> Self {
        Self {
            mode: Some(world.mode),
            scope: Some(world.scope),
            tasks: Some(if world.has_two_tasks { 2 } else { 1 }),
            can_pause: Some(world.can_pause),
            has_window: Some(world.has_window),
            defers_cutover: Some(world.defers_cutover),
            widened: Some(world.is_widened),
        }
    }

    pub fn configure(&self) -> Result<SchemaChange, ScenarioError> {
        if !matches!(self.tasks, None | Some(1 | 2)) {
            return Err(ScenarioError::new("start.tasks", "must be 1 or 2"));
        }
        Ok(SchemaChange {
            mode: self.mode.unwrap_or(Mode::Grouped),
            scope: self.scope.unwrap_or(Scope::WholeApply),
            has_two_tasks: self.tasks == Some(2),
            can_pause: self.can_pause.unwrap_or(true),
            has_window: self.has_window.unwrap_or(true),
            defers_cutover: self.defers_cutover.unwrap_or(false),
            may_lose_work: true,
            may_be_late: true,
            is_widened: self.widened.unwrap_or(false),
            requests: u8::MAX,
            faults: u8::MAX,
        })
    }
}
