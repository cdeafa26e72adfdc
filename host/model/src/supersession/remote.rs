//! The calls that can time out and land later, and what the Gateway and the cluster make of them.

use super::config::{Flaw, Pool};
use super::state::{Call, IDS, Instance, Objects, State};
use super::step::{CLUSTER, CONTROLLER, GATEWAY, Step};
use crate::context::Context;
use rollgate::policy::Ending;
use rollgate::v2::supersession::{Member, Supersession};

/// The controller makes a call for the instance of this index. None if `step` is a fault that does not befall it.
pub fn make(
    world: &Pool,
    state: &mut State,
    call: Call,
    index: usize,
    step: Step,
    context: &mut Context<Supersession>,
) -> Option<Ending> {
    let (id, term) = (IDS[index], state.term);
    let passes_fence = call == Call::Delete || term == state.fence;
    let instance = state.instances[index].as_mut()?;
    match step {
        Step::Proceed if passes_fence => return Some(serve(world, instance, call, id, context)),
        Step::Proceed => {
            context.say(GATEWAY, || format!("ignores the {call} call for {id}: term {term} is unconfirmed"))
        }
        Step::RegistrationRefused if call == Call::Register => {
            context.say_fault(GATEWAY, || format!("refuses to register {id}, this once"));
            return Some(Ending::Rejected);
        }
        Step::CrashDuringCall => {
            context.say_fault(CONTROLLER, || format!("crashes with the {call} call for {id} in flight"));
        }
        Step::TimesOut(which) if which == call => {
            context.say_fault(lane_of(call), || format!("the {call} call for {id} times out, and stays in flight"));
        }
        _ => return None,
    }
    instance.in_flight[call as usize] |= passes_fence;
    if call == Call::Register {
        instance.attempts.leave_unanswered(term);
        state.has_unanswered_registration = true;
    }
    if step == Step::CrashDuringCall {
        state.restart();
    }
    Some(Ending::Failed)
}

/// A call arrives after the controller has given up on it. None if it is not in flight.
pub fn land(
    world: &Pool,
    state: &mut State,
    call: Call,
    index: usize,
    context: &mut Context<Supersession>,
) -> Option<()> {
    let id = IDS[index];
    let instance = state.instances[index].as_mut().filter(|instance| instance.in_flight[call as usize])?;
    instance.in_flight[call as usize] = false;
    context.say_fault(lane_of(call), || format!("the {call} call in flight for {id} arrives late"));
    serve(world, instance, call, id, context);
    Some(())
}

/// A call reaches the Gateway or the cluster. Repeating one changes nothing more.
fn serve(world: &Pool, instance: &mut Instance, call: Call, id: &str, context: &mut Context<Supersession>) -> Ending {
    if call == Call::Delete {
        context.say(CLUSTER, || format!("deletes the objects of {id}"));
        instance.deleted = true;
        if instance.objects != Objects::None {
            instance.objects = Objects::Terminating;
        }
        return Ending::Done;
    }
    let Some(member) = member_after(call, instance.member, world.flaw(instance.release)) else {
        context.say(GATEWAY, || format!("refuses the {call} call for {id}"));
        return Ending::Rejected;
    };
    context.say(GATEWAY, || format!("takes the {call} call; member {id} is {member}"));
    instance.member = member;
    Ending::Done
}

/// None if the Gateway refuses the call.
fn member_after(call: Call, member: Member, flaw: Flaw) -> Option<Member> {
    use Member::{Active, NotFound, Preparing, Retired, Retiring};
    match (call, member) {
        (Call::Register, NotFound) => (flaw != Flaw::RegistrationRefused).then_some(Preparing),
        (Call::Register, existing) => Some(existing),
        (Call::Admit, Preparing | Active) => (flaw != Flaw::AdmissionRefused).then_some(Active),
        (Call::Claim, Preparing | Retiring) => Some(Retiring),
        (Call::Claim, Retired) | (Call::Report, Retiring | Retired) => Some(Retired),
        _ => None,
    }
}

fn lane_of(call: Call) -> &'static str {
    if call == Call::Delete { CLUSTER } else { GATEWAY }
}
