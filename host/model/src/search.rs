//! Searches every configuration of a preset, and gathers the findings.

use crate::context::Context;
use crate::decider::Decider;
use crate::graph::{Graph, Size, Steps};
use crate::options::{Options, Preset, Progress};
use crate::player::Player;
use crate::property::{Breach, Kind, PropertyDef};
use crate::report::{Finding, Property, Report};
use crate::script;
use crate::stepper::{Path, Stepper, stall};
use crate::with_setup::WithSetup;
use crate::world::{World, widest};
use indexmap::IndexMap;
use rollgate::setup::Variation;
use rollgate::{Policy, Setup};
use std::rc::Rc;
use std::time::Instant;

/// A remembered call takes about as much memory as this many states.
const STATES_PER_CALL: usize = 32;
/// Configurations share many calls, but beyond this number memory matters more.
const CALLS_WORTH_KEEPING: usize = 20_000;
const STATES_PER_PROGRESS: usize = 4096;
/// States are numbered in 32 bits.
const MOST_STATES: usize = 1 << 31;

/// Which properties a search checks.
#[derive(Clone, Copy, PartialEq)]
pub enum Checks {
    All,
    /// For an adversary, which may wait for ever.
    SafetyOnly,
}

/// `variations` are those of the options' setup. The report lacks the plugin's digest and tunables, which the
/// caller adds.
pub fn search<W: World>(
    configurations: Vec<W>,
    decider: Decider<W::Policy>,
    variations: Vec<Variation>,
    checks: Checks,
    options: &Options,
    progress: &mut dyn FnMut(Progress),
) -> Report {
    let mut search = Search::<W> {
        context: Context::new(decider),
        report: empty_report::<W>(options, checks),
        states_by_bounds: IndexMap::new(),
        limits: Limits { options, began: Instant::now() },
        checks,
        progress,
    };
    // One variation after another, since its configurations share many calls.
    let mut worlds = Vec::new();
    for variation in variations.into_iter().map(Rc::new) {
        let description = variation.describe(&[], None);
        if !description.is_empty() {
            search.report.variations.push(description);
        }
        worlds.extend(configurations.iter().cloned().map(|world| WithSetup { world, variation: variation.clone() }));
    }
    let count = worlds.len();
    for (world, number) in worlds.into_iter().zip(1..) {
        if let Some(reason) = world.unused_part() {
            search.report.cut_short = Some(reason);
            break;
        }
        let progress = Progress { configuration: number, configurations: count, states: search.report.states };
        search.search_configuration(world, progress);
        let report = &mut search.report;
        if report.findings.iter().any(|finding| finding.kind == Kind::Safety) {
            report.cut_short.get_or_insert_with(|| "it goes no further than a broken safety property".into());
        }
        if report.cut_short.is_some() {
            break;
        }
    }

    let mut report = search.report;
    if count == 0 {
        report.cut_short = Some(format!("the world has no configuration for the preset {}", options.preset));
    }
    report.complete = report.cut_short.is_none();
    report.findings.sort_by_key(|finding| finding.kind);
    report.bounds =
        search.states_by_bounds.iter().map(|(bounds, states)| format!("{bounds}: {states} states")).collect();
    report.reasons = search.context.reasons.into_iter().collect();
    report.corrections = search.context.corrections.iter().map(|&id| id.into()).collect();
    report
}

fn empty_report<W: World>(options: &Options, checks: Checks) -> Report {
    let property =
        |kind, defined: &PropertyDef| Property { kind, name: defined.name.into(), meaning: defined.meaning.into() };
    let mut properties: Vec<_> = W::SAFETY.iter().map(|defined| property(Kind::Safety, defined)).collect();
    if checks == Checks::All {
        properties.push(property(Kind::Liveness, &W::LIVENESS));
    }
    Report {
        policy: W::Policy::NAME.into(),
        plugin: String::new(),
        tunables: Vec::new(),
        setup: options.setup.clone(),
        variations: Vec::new(),
        preset: options.preset,
        guard: options.guard,
        properties,
        bounds: Vec::new(),
        states: 0,
        complete: false,
        cut_short: None,
        findings: Vec::new(),
        reasons: Vec::new(),
        corrections: Vec::new(),
    }
}

struct Limits<'a> {
    options: &'a Options,
    began: Instant,
}

impl Limits<'_> {
    /// The reason to cut the search short, if there is one.
    fn reached(&self, size: Size) -> Option<String> {
        let Options { max_states, time_limit, preset, .. } = *self.options;
        let max_states = max_states.min(MOST_STATES);
        let max_calls = max_states / STATES_PER_CALL * if preset == Preset::Deep { 4 } else { 1 };
        if size.states > max_states {
            Some(format!("one configuration has over {max_states} states"))
        } else if size.calls > max_calls {
            Some(format!("the plugin leads to over {max_calls} different snapshots"))
        } else {
            let limit = time_limit.filter(|&limit| self.began.elapsed() >= limit)?;
            Some(format!("it reached the time limit of {limit:?}"))
        }
    }
}

struct Search<'a, W: World> {
    context: Context<W::Policy>,
    report: Report,
    /// A configuration has one entry for all variations.
    states_by_bounds: IndexMap<String, usize>,
    limits: Limits<'a>,
    checks: Checks,
    progress: &'a mut dyn FnMut(Progress),
}

impl<W: World> Search<'_, W> {
    fn search_configuration(&mut self, mut world: WithSetup<W>, progress: Progress) {
        if self.context.known_calls() > CALLS_WORTH_KEEPING {
            self.context.forget();
        }
        let graph = loop {
            let mut graph = self.explore(&world, progress);
            let stalls = if self.checks == Checks::All { graph.stalls(&world) } else { Vec::new() };
            let Some(&nearest) = stalls.first() else { break graph };
            match world.widened() {
                // The plugin was only counting past the cap, and what it does then has yet to be checked.
                Some(wider) if !self.stall_at_any_cap(&world, &graph, &stalls) => world = wider,
                _ => {
                    self.add_finding(&world, &stall::<W>(), &graph.path_to(nearest));
                    break graph;
                }
            }
        };
        for (breach, path) in &graph.breaches {
            self.add_finding(&world, breach, path);
        }
        self.report.states += graph.len() as u64;
        *self.states_by_bounds.entry(world.bounds()).or_default() += graph.len();
        self.report.cut_short = graph.cut_short;
    }

    fn explore(&mut self, world: &WithSetup<W>, before: Progress) -> Graph<WithSetup<W>> {
        let mut next_progress = 0;
        Graph::explore(&mut Stepper::new(world, &mut self.context), world.starts(), Steps::All, |size| {
            if size.states >= next_progress {
                next_progress = size.states + STATES_PER_PROGRESS;
                (self.progress)(Progress { states: before.states + size.states as u64, ..before });
            }
            self.limits.reached(size)
        })
    }

    /// Whether the stalls remain under the highest cap. That costs little to see, since only fair steps matter.
    fn stall_at_any_cap(&mut self, world: &WithSetup<W>, capped: &Graph<WithSetup<W>>, stalls: &[usize]) -> bool {
        let world = widest(world);
        let starts = stalls.iter().map(|&index| capped.state(index)).collect();
        let mut stepper = Stepper::new(&world, &mut self.context);
        let mut graph = Graph::explore(&mut stepper, starts, Steps::Fair, |size| self.limits.reached(size));
        // A refusal beyond the cap must be found as one, since a stall alone can be overridden.
        let breaks_nothing_new = graph.breaches.iter().all(|(breach, _)| capped.breaks(breach));
        // The starts are numbered first.
        let every_start_stalls = graph.stalls(&world).into_iter().take(stalls.len()).eq(0..stalls.len());
        breaks_nothing_new && every_start_stalls
    }

    /// Keeps the shortest trace of each property.
    fn add_finding(&mut self, world: &WithSetup<W>, breach: &Breach, path: &Path<WithSetup<W>>) {
        let mut stepper = Stepper::new(world, &mut self.context);
        let mut scenario = script::write(&mut stepper, path, &breach.property);
        scenario.setup = Setup::from(&*world.variation);
        let mut player = Player::new(stepper, path.start);
        player.follow(&path.moves);
        if breach.kind == Kind::Liveness {
            player.show_stall();
        }
        let mut trace = vec![world.introduce(&path.start)];
        trace.extend(world.introduce_setup());
        trace.extend(player.take_events().iter().map(ToString::to_string));

        let (property, description) = (breach.property.to_string(), breach.description.clone());
        let finding = Finding { kind: breach.kind, property, description, trace, scenario };
        let is_same = |known: &&mut Finding| known.kind == finding.kind && known.property == finding.property;
        match self.report.findings.iter_mut().find(is_same) {
            Some(known) if known.trace.len() > finding.trace.len() => *known = finding,
            Some(_) => {}
            None => self.report.findings.push(finding),
        }
    }
}
