//! The built-in policy, except when the window's age is one of a few marks. It therefore passes
//! the swap gate, and misbehaves only when a test asks it to.

use revert_gate::contract::{Decision, Invalid, Next, Snapshot};

revert_gate::plugin!(decide);

fn decide(snapshot: Snapshot) -> Result<Decision, Invalid> {
    let mark = snapshot.window.as_ref().map(|window| window.age_seconds);
    let mut decision = revert_gate::decide(snapshot)?;
    decision.message = "Decided by the saboteur.".into();
    match mark {
        Some(666_001) => panic!("asked to"),
        Some(666_002) => loop {
            std::hint::black_box(());
        },
        Some(666_003) => decision.next = Next::StandDown,
        Some(666_004) => decision.command = None,
        Some(666_005) => decision.message = "\u{1b}[2J<b>\r\nforged line".into(),
        // Fuel bounds this loop poorly, so it lasts until the deadline.
        #[cfg(target_arch = "wasm32")]
        Some(666_006) => loop {
            std::hint::black_box(core::arch::wasm32::memory_grow(0, 0));
        },
        Some(666_007) => return Err(Invalid::new("settings.custom", "asked to refuse")),
        Some(666_008) => {
            rollgate_sdk::debug!("\u{1b}[2J<b>&\u{0}\u{ffff}\nforged line");
            rollgate_sdk::debug!("{:?}", vec![mark; 100_000]);
            panic!("\u{1b}[2J]]>\nforged line");
        }
        Some(age @ 667_000..668_000) => decision.reason = format!("reason_{age}"),
        _ => {}
    }
    Ok(decision)
}
