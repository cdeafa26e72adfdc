//! Searches every configuration of a preset, and gathers the findings.

use crate::graph::{Graph, Path, Weather};
use crate::oracle::{Decider, Native};
use crate::player::Player;
use crate::run::{Breach, Run};
use crate::world::World;
use crate::{Finding, Kind, Options, Preset, Progress, Report, script};
use rollgate::Policy;
use rollgate::json::AnyPlugin;
use std::any::Any;
use std::time::Instant;

/// A remembered snapshot takes about as much memory as this many states.
const STATES_PER_SNAPSHOT: usize = 32;
/// Configurations share many snapshots, but beyond this number memory matters more.
const SNAPSHOTS_WORTH_KEEPING: usize = 20_000;
const STATES_PER_PROGRESS: usize = 4096;

/// Tries the plugin on every order of events within the preset's bounds. None if its policy has no world.
pub fn verify(plugin: &AnyPlugin, options: &Options, mut progress: impl FnMut(Progress)) -> Option<Report> {
    in_world_of!(plugin.policy().name, W => {
        let decider = Decider::plugin(plugin.downcast()?, options.guard);
        let mut report = search(W::configurations(options.preset), decider, options, &mut progress);
        report.plugin = plugin.digest().into();
        report.tunables = plugin.tunables().to_vec();
        report
    })
}

/// The check for [`rollgate::swap::Gate::check`]: [`verify`] with [`Options::gate`]. The error is the report.
/// A policy with no world passes.
pub fn gate_check(plugin: &AnyPlugin) -> Result<(), String> {
    match verify(plugin, &Options::gate(), |_| {}) {
        Some(report) if !report.passed() => Err(report.to_string()),
        _ => Ok(()),
    }
}

/// For this crate's tests, and no part of its API: the gate's preset on a function, with no guard.
pub fn verify_native<P: Policy>(decide: Native<P>) -> Option<Report> {
    let options = Options { guard: false, time_limit: None, ..Options::gate() };
    let decide: Box<dyn Any> = Box::new(decide);
    in_world_of!(P::NAME, W => {
        search(W::configurations(options.preset), Decider::Native(*decide.downcast().ok()?), &options, &mut |_| {})
    })
}

pub fn search<W: World>(
    worlds: Vec<W>,
    decider: Decider<W>,
    options: &Options,
    progress: &mut dyn FnMut(Progress),
) -> Report {
    let mut search = Search {
        // An adversary may wait for ever.
        judges_liveness: !matches!(decider, Decider::Adversary(_)),
        run: Run::new(decider),
        report: Report::empty::<W>(options),
        limits: Limits { options, began: Instant::now() },
        progress,
    };
    search.report.properties.retain(|property| search.judges_liveness || property.kind != Kind::Liveness);
    let configurations = worlds.len();
    for (world, configuration) in worlds.into_iter().zip(1..) {
        search.configuration(world, Progress { configuration, configurations, states: search.report.states });
        let report = &mut search.report;
        if report.findings.iter().any(|finding| finding.kind == Kind::Safety) {
            report.cut_short.get_or_insert_with(|| "it goes no further than a broken safety property".into());
        }
        if report.cut_short.is_some() {
            break;
        }
    }
    let mut report = search.report;
    report.complete = report.cut_short.is_none();
    report.findings.sort_by_key(|finding| finding.kind);
    report
}

struct Limits<'a> {
    options: &'a Options,
    began: Instant,
}

impl Limits<'_> {
    fn reached(&self, states: usize, snapshots: usize) -> Option<String> {
        let Options { max_states, time_limit, preset, .. } = *self.options;
        // States are numbered in 32 bits.
        let max_states = max_states.min(1 << 31);
        let max_snapshots = max_states / STATES_PER_SNAPSHOT * if preset == Preset::Deep { 4 } else { 1 };
        if states > max_states {
            Some(format!("one configuration has over {max_states} states"))
        } else if snapshots > max_snapshots {
            Some(format!("the plugin leads to over {max_snapshots} different snapshots"))
        } else {
            let limit = time_limit.filter(|&limit| self.began.elapsed() >= limit)?;
            Some(format!("it reached the time limit of {limit:?}"))
        }
    }
}

struct Search<'a, W: World> {
    run: Run<W>,
    report: Report,
    limits: Limits<'a>,
    judges_liveness: bool,
    progress: &'a mut dyn FnMut(Progress),
}

impl<W: World> Search<'_, W> {
    fn configuration(&mut self, mut world: W, before: Progress) {
        if self.run.oracle.snapshots() > SNAPSHOTS_WORTH_KEEPING {
            self.run.forget();
        }
        let graph = loop {
            let mut graph = self.explore(&world, before);
            let stalls = if self.judges_liveness { graph.stalls(&world) } else { Vec::new() };
            let Some(&nearest) = stalls.first() else { break graph };
            match world.widened() {
                // The plugin was only counting past the cap, and what it does then has yet to be checked.
                Some(wider) if !self.stall_at_any_cap(&world, &graph, &stalls) => world = wider,
                _ => {
                    self.file(&world, stall_of::<W>(), &graph.path_to(nearest));
                    break graph;
                }
            }
        };
        graph.breaches.iter().for_each(|(breach, path)| self.file(&world, breach.clone(), path));
        self.report.states += graph.len() as u64;
        self.report.bounds.push(format!("{}: {} states", world.bounds(), graph.len()));
        self.report.cut_short = graph.cut_short;
    }

    fn explore(&mut self, world: &W, before: Progress) -> Graph<W> {
        let mut next_progress = 0;
        Graph::explore(world, world.starts(), Weather::Any, &mut self.run, |states, snapshots| {
            if states >= next_progress {
                next_progress = states + STATES_PER_PROGRESS;
                (self.progress)(Progress { states: before.states + states as u64, ..before });
            }
            self.limits.reached(states, snapshots)
        })
    }

    /// Following calm steps alone, the highest cap costs little.
    fn stall_at_any_cap(&mut self, world: &W, capped: &Graph<W>, stalls: &[usize]) -> bool {
        let (world, limit) = (world.widest(), |states, snapshots| self.limits.reached(states, snapshots));
        let starts = stalls.iter().map(|&index| capped.state(index)).collect();
        let mut graph = Graph::explore(&world, starts, Weather::Calm, &mut self.run, limit);
        // A refusal beyond the cap must be found as one, since a stall alone can be overridden.
        let is_known = |breach: &Breach| capped.breaches.iter().any(|(it, _)| it.property == breach.property);
        let nothing_new = graph.breaches.iter().all(|(breach, _)| is_known(breach));
        // The starts are numbered first.
        nothing_new && graph.stalls(&world).into_iter().take(stalls.len()).eq(0..stalls.len())
    }

    /// Keeps the shortest trace of each property.
    fn file(&mut self, world: &W, breach: Breach, path: &Path<W>) {
        let mut player = Player::new(world, path.start, &mut self.run);
        player.follow(&path.moves);
        if breach.kind == Kind::Liveness {
            player.show_stall();
        }
        let story = player.take_events().into_iter().map(|event| event.to_string());
        let finding = Finding {
            kind: breach.kind,
            property: breach.property.into(),
            description: breach.description,
            trace: [world.introduce(&path.start)].into_iter().chain(story).collect(),
            scenario: script::write(world, path, breach.property, &mut self.run),
        };
        match self.report.findings.iter_mut().find(|known| known.property == finding.property) {
            Some(known) if known.trace.len() > finding.trace.len() => *known = finding,
            Some(_) => {}
            None => self.report.findings.push(finding),
        }
    }
}

pub fn stall_of<W: World>() -> Breach {
    let description = W::STALL.into();
    Breach { kind: Kind::Liveness, property: W::LIVENESS.name, description }
}
