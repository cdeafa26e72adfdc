//! A team's rule for supersession: nothing is created on the dates of the setting `freeze`.

mod calendar;

use rollgate_sdk::supersession::{Action, Decision, Invalid, Snapshot, Violation, rules};

rules!(check);

fn check(snapshot: Snapshot, decision: Decision) -> Result<Vec<Violation>, Invalid> {
    let is_frozen = calendar::is_frozen(&snapshot.settings.custom, snapshot.now)?;
    let creations = decision.verdicts.iter().filter(|verdict| verdict.action == Action::Create);
    let created: Vec<&str> = creations.map(|verdict| verdict.id.as_str()).collect();
    if is_frozen && (decision.may_create || !created.is_empty()) {
        return Ok(vec![
            Violation::new("no_creation_in_freeze", "nothing is created during a change freeze").by(created),
        ]);
    }
    Ok(Vec::new())
}
