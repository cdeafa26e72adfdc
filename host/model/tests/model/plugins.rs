//! The components and scenarios under test.

use rollgate::input::{Document, Documents};
use rollgate::json::{AnyPlugin, Catalog};
use rollgate::{Plugin, Policy, Sandbox, Tunable};
use rollgate_model::{Options, Preset, Report, Scenario, ScenarioError, verify, verify_native};
use std::collections::HashMap;
use std::sync::{LazyLock, Mutex};

pub const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../..");

pub static SANDBOX: LazyLock<Sandbox> = LazyLock::new(|| Sandbox::new(Default::default()).unwrap());
static LOADED: LazyLock<Mutex<HashMap<String, AnyPlugin>>> = LazyLock::new(Mutex::default);

/// A built-in by its policy's name, or else a component in target/plugins.
pub fn plugin(name: &str) -> AnyPlugin {
    let catalog = Catalog::default();
    let wasm = match catalog.find(name) {
        Some(policy) => policy.builtin.to_vec(),
        None => std::fs::read(format!("{ROOT}/target/plugins/{name}.wasm")).expect("run ./dev guests"),
    };
    LOADED.lock().unwrap().entry(name.into()).or_insert_with(|| catalog.load(&SANDBOX, &wasm).unwrap()).clone()
}

pub fn tuned(name: &str, tunable: &str, value: &str) -> AnyPlugin {
    plugin(name).with_tunables(vec![Tunable::new(tunable, value)])
}

pub fn options(preset: Preset, guard: bool) -> Options {
    let mut options = Options::default();
    (options.preset, options.guard) = (preset, guard);
    options
}

pub fn report(plugin: &AnyPlugin, preset: Preset, guard: bool) -> Report {
    verify(plugin, &options(preset, guard), |_| {}).unwrap()
}

/// A built-in policy as a function.
pub type Builtin<'a, P> = &'a dyn Fn(&<P as Policy>::Snapshot) -> <P as Policy>::Decision;

/// The unguarded report on a policy that is written over the built-in one.
pub fn report_over_builtin<P: Policy>(decide: impl Fn(&P::Snapshot, Builtin<P>) -> P::Decision + 'static) -> Report {
    let builtin: Plugin<P> = plugin(P::NAME).downcast().unwrap().without_deadline();
    let builtin = move |snapshot: &P::Snapshot| builtin.ask(snapshot).unwrap().unwrap();
    verify_native::<P>(Box::new(move |snapshot| decide(snapshot, &builtin))).unwrap()
}

pub fn properties(report: &Report) -> Vec<&str> {
    report.findings.iter().map(|finding| finding.property.as_str()).collect()
}

/// From JSON or YAML.
pub fn parse(text: &str) -> Result<Scenario, ScenarioError> {
    Scenario::parse(&Documents::new(text.as_bytes()).unwrap().next().unwrap().unwrap())
}

pub fn shipped(name: &str) -> Scenario {
    Scenario::parse(&Document::json(std::fs::read(format!("{ROOT}/fixtures/scenarios/{name}.json")).unwrap())).unwrap()
}
