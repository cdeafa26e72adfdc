//! Takes a definitive refusal for a timeout.

use supersession::contract::{Decision, Invalid, Snapshot};

supersession::plugin!(decide);

fn decide(mut snapshot: Snapshot) -> Result<Decision, Invalid> {
    for attempt in snapshot.instances.iter_mut().flat_map(|instance| &mut instance.attempts) {
        attempt.reply = None;
    }
    supersession::decide(snapshot)
}
