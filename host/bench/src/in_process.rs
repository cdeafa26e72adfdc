//! A guarded decision, beside a plugin that only receives the snapshot and beside native code.

use crate::{Samples, alternate, workload};
use anyhow::{Result, ensure};
use rollgate::input::Document;
use rollgate::v2::rebaseline::Rebaseline;
use rollgate::v2::revert_gate::{Action, RevertGate};
use rollgate::{Plugin, Policy, Rules, Sandbox};
use serde_json::Value;
use std::hint::black_box;
use std::time::Duration;

const TURN: Duration = Duration::from_millis(30);

pub fn measure(samples: &mut Samples) -> Result<()> {
    let sandbox = Sandbox::new(Default::default())?;
    compare::<RevertGate>(samples, &sandbox, None, &workload::cancel_in_window())?;
    compare_with_rules(samples, &sandbox)?;
    for nodes in [5_000, 50_000, 100_000] {
        compare::<Rebaseline>(samples, &sandbox, Some(nodes), &workload::fleet(nodes))?;
    }
    Ok(())
}

/// The decision must act, or the rules would not be asked. A team's plugin and its rules both report their panics,
/// which makes an instance dearer than that of the built-in plugin.
fn compare_with_rules(samples: &mut Samples, sandbox: &Sandbox) -> Result<()> {
    let snapshot = Document::json(workload::cutover_in_window().to_string().into_bytes()).parse()?;
    let rules = Rules::<RevertGate>::load(sandbox, &std::fs::read("target/plugins/window-rules.wasm")?)?;
    let example = Plugin::load(sandbox, &std::fs::read("target/plugins/maintenance-window.wasm")?)?;
    for (name, alone) in [("example", example), ("built-in", Plugin::builtin(sandbox)?)] {
        let ruled = alone.with_rules(Some(rules.clone()));
        let mut calls = [&alone, &ruled].map(|plugin| {
            || {
                let command = black_box(plugin.decide(&snapshot))?.decision().command;
                ensure!(command == Some(Action::Cutover), "the {name} plugin sent no cutover");
                Ok(())
            }
        });
        alternate(1, TURN, &mut calls)?;
        for (way, (calls, seconds)) in ["without", "with"].into_iter().zip(alternate(12, TURN, &mut calls)?) {
            samples.add(format!("{name} {way} rules"), seconds / calls);
        }
    }
    Ok(())
}

fn compare<P: Policy>(samples: &mut Samples, sandbox: &Sandbox, nodes: Option<usize>, json: &Value) -> Result<()> {
    let size = nodes.map_or("small".into(), |nodes| nodes.to_string());
    let document = Document::json(json.to_string().into_bytes());
    let snapshot: P::Snapshot = document.parse()?;
    let builtin = Plugin::<P>::builtin(sandbox)?;
    let idle = Plugin::<P>::load(sandbox, &std::fs::read(format!("target/plugins/idle-{}.wasm", P::NAME))?)?;
    let decision = builtin.ask(&snapshot)??;

    let calls: [(&str, &dyn Fn() -> bool); 5] = [
        ("guarded", &|| black_box(builtin.decide(&snapshot)).is_ok()),
        ("floor", &|| black_box(idle.ask_without_validating(&snapshot)).is_ok()),
        ("plugin", &|| black_box(builtin.ask_without_validating(&snapshot)).is_ok()),
        ("guard", &|| black_box(P::guard(&snapshot, &decision)).is_ok()),
        ("parse", &|| black_box(document.parse::<P::Snapshot>()).is_ok()),
    ];
    let mut checked = calls.map(|(name, call)| {
        move || {
            ensure!(call(), "the {name} call failed");
            Ok(())
        }
    });
    alternate(1, TURN, &mut checked)?;
    for ((name, _), (calls, seconds)) in calls.iter().zip(alternate(12, TURN, &mut checked)?) {
        samples.add(format!("{name} {size}"), seconds / calls);
    }
    let native =
        std::process::Command::new("target/native/release/native").args(nodes.map(|it| it.to_string())).output()?;
    samples.add(format!("native {size}"), str::from_utf8(&native.stdout)?.trim().parse()?);
    Ok(())
}
