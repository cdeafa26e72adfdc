//! The built-in policy, except that it never returns for a fleet with a node named `spin`.

use rebaseline::contract::{Decision, Invalid, Snapshot};

rebaseline::plugin!(decide);

fn decide(snapshot: Snapshot) -> Result<Decision, Invalid> {
    if snapshot.members.iter().any(|member| member.name == "spin") {
        loop {
            std::hint::black_box(());
        }
    }
    rebaseline::decide(snapshot)
}
