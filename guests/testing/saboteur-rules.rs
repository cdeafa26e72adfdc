//! Rules for revert-gate that forbid nothing, except when the snapshot's label `rules` asks for it. They therefore
//! pass the swap gate. The tunable `ignore` names one such label that they take no notice of.

use rollgate_sdk::revert_gate::{Decision, Invalid, Snapshot, Violation, rules};
use std::sync::atomic::{AtomicBool, Ordering};

rules!(check);

static WAS_CALLED: AtomicBool = AtomicBool::new(false);

fn check(snapshot: Snapshot, _: Decision) -> Result<Vec<Violation>, Invalid> {
    assert!(!WAS_CALLED.swap(true, Ordering::Relaxed), "the instance is not fresh");
    let ignored: Option<String> = rollgate_sdk::tunable(&snapshot.settings.custom, "ignore", "text")?;
    Ok(match rollgate_sdk::label(&snapshot.labels, "rules").filter(|wish| Some(*wish) != ignored.as_deref()) {
        Some("forbid") => vec![Violation::new("asked_to", "nothing may be sent")],
        Some("namesake") => vec![Violation::new("storage_matches_engine", "a rule may have the name of a property")],
        Some("panic") => panic!("asked to"),
        Some("spin") => loop {
            std::hint::black_box(());
        },
        Some("bad_id") => vec![Violation::new("revert-gate.valid_snapshot", "this is not the guard")],
        Some("long") => vec![Violation::new("long", "x".repeat(5000))],
        Some("many") => {
            let violation = |number| Violation::new(&format!("rule_{number}"), "\u{1b}[2J\nforged").by(["x"; 50]);
            (0..100).map(violation).collect()
        }
        Some("invalid") => return Err(Invalid::new("state", "asked to refuse")),
        _ => Vec::new(),
    })
}
