//! Never closes the window while a stop is pending.

use revert_gate::contract::{Action, Decision, Invalid, Snapshot};

revert_gate::plugin!(decide);

fn decide(mut snapshot: Snapshot) -> Result<Decision, Invalid> {
    if let (true, Some(window)) = (snapshot.request(Action::Stop).is_some(), &mut snapshot.window) {
        window.age_seconds = 0;
        snapshot.settings.window_seconds = Some(1);
    }
    revert_gate::decide(snapshot)
}
