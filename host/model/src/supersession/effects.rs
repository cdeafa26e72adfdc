//! What each of the library's effects does to the store, the Gateway and the cluster.

use super::config::{Flaw, Pool};
use super::state::{Attempts, Call, IDS, Instance, Objects, Release, State};
use super::step::{CLUSTER, CONTROLLER, Step};
use super::{properties, remote};
use crate::context::Context;
use rollgate::policy::Ending;
use rollgate::v2::supersession::{Effect, Phase, Spec, Supersession, Target};

/// None if `step` is a fault that does not befall this effect.
pub fn perform(
    world: &Pool,
    state: &mut State,
    effect: &Effect,
    step: Step,
    context: &mut Context<Supersession>,
) -> Option<Ending> {
    let Some(target) = effect.target() else {
        match (effect, step) {
            (Effect::Plan { spec, .. }, Step::Proceed) => plan(state, spec, context),
            (Effect::EndTerm { .. }, Step::Proceed) => end_term(state, context),
            _ => return None,
        }
        return Some(Ending::Done);
    };
    let index = IDS.iter().position(|&id| id == target.id)?;
    if let Some(call) = call_of(effect) {
        return remote::make(world, state, call, index, step, context);
    }
    let instance = state.instances[index].as_mut()?;
    match (effect, step) {
        (_, Step::Proceed) if instance.phase != target.phase => Some(Ending::Failed),
        (Effect::CreateResources { .. }, Step::Proceed | Step::CreateUnrecorded) => {
            Some(create(world, instance, &target.id, step, context))
        }
        (_, Step::Proceed) => Some(perform_locally(world, instance, effect, target, context)),
        _ => None,
    }
}

fn call_of(effect: &Effect) -> Option<Call> {
    Some(match effect {
        Effect::Register(_) => Call::Register,
        Effect::Admit(_) => Call::Admit,
        Effect::ClaimRetirement(_) => Call::Claim,
        Effect::DeleteResources(_) => Call::Delete,
        Effect::ReportGone(_) => Call::Report,
        _ => return None,
    })
}

fn create(world: &Pool, instance: &mut Instance, id: &str, step: Step, context: &mut Context<Supersession>) -> Ending {
    if world.flaw(instance.release) == Flaw::Uncreatable {
        context.say(CLUSTER, || format!("creates only some objects of {id}"));
        instance.objects = Objects::Partial;
        return Ending::Failed;
    }
    if instance.objects == Objects::None {
        instance.objects = Objects::Starting;
    }
    if step == Step::CreateUnrecorded {
        context.say_fault(CLUSTER, || format!("creates the objects of {id}, but the reply is lost"));
        return Ending::Failed;
    }
    context.say(CLUSTER, || format!("creates the objects of {id}"));
    Ending::Done
}

/// The effects that need only the controller and its store.
fn perform_locally(
    world: &Pool,
    instance: &mut Instance,
    effect: &Effect,
    target: &Target,
    context: &mut Context<Supersession>,
) -> Ending {
    let id = &target.id;
    match *effect {
        Effect::RecordAttempt(_) => {
            context.say(CONTROLLER, || format!("records an attempt to register {id}"));
            instance.attempts.under_way = true;
        }
        Effect::RecordReply(_) => {
            context.say(CONTROLLER, || format!("records the refusal of {id}, {}", world.refusal.reply().code));
            instance.attempts.under_way = false;
            instance.attempts.refused.insert(target.term as u8);
        }
        Effect::Adopt(_) => {
            context.say(CONTROLLER, || format!("adopts the member; {id} is preparing"));
            instance.registered = true;
            instance.enter(Phase::Preparing);
            instance.attempts = Attempts::default();
        }
        Effect::Validate(_) if instance.objects != Objects::Ready => {
            context.say(CONTROLLER, || format!("finds that {id} fails its checks"));
            return Ending::Failed;
        }
        Effect::WritePhase { to, .. } => {
            context.say(CONTROLLER, || format!("records {id} as {to}"));
            instance.enter(to);
        }
        _ => {}
    }
    Ending::Done
}

/// The planner wants one admitted instance, and can make nothing of an incomplete spec.
fn plan(state: &mut State, spec: &Spec, context: &mut Context<Supersession>) {
    let release = [Release::A, Release::B].into_iter().find(|release| release.spec() == *spec);
    let Some(release) = release.filter(|_| !state.has_admitted_instance()) else { return };
    match state.instances.iter().position(Option::is_none) {
        Some(index) => {
            context.say(CONTROLLER, || format!("records instance {} of spec {release:?}", IDS[index]));
            state.instances[index] = Some(Instance::new(release));
        }
        None => context.exceed_bounds("instance after instance is started"),
    }
}

fn end_term(state: &mut State, context: &mut Context<Supersession>) {
    context.say(CONTROLLER, || format!("ends term {}", state.term));
    properties::check_handoff(state, context);
    state.begin_next_term();
}
