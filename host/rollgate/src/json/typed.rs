//! The one place where a policy's types become JSON.

use super::answer::{Compartments, Decided, Envelope, to_json};
use super::{Answer, AnyPlugin, AnyPolicy, Applied, AppliedPart, Failure, Kind, Schemas};
use crate::cases::{self, Case, Finding};
use crate::input::{Cursor, Document, Malformed, join_path, near_name, quote};
use crate::sandbox::{Compiled, Pace};
use crate::{CompartmentError, DEFAULT_COMPARTMENT, Fault, Invalid, Plugin, Policy, Sandbox, StepError, Tunable};
use std::any::Any;
use std::marker::PhantomData;

pub trait TypedPolicy: Send + Sync {
    fn load(&self, compiled: Compiled) -> Result<AnyPlugin, Fault>;
    fn signals(&self) -> Vec<(&'static str, &'static str)>;
    fn reset(&self, memory: &[u8], compartment: Option<&str>) -> Result<Vec<u8>, Failure>;
    fn forget(&self, memory: &[u8], compartment: &str) -> Result<Vec<u8>, Failure>;
    fn import(&self, memory: &[u8]) -> Result<Vec<u8>, Failure>;
    fn normalize(&self, snapshot: &Document, tunables: &[Tunable]) -> Result<Vec<u8>, Failure>;
    fn schemas(&self) -> Schemas;
}

impl<P: Policy> TypedPolicy for PhantomData<P> {
    fn load(&self, compiled: Compiled) -> Result<AnyPlugin, Fault> {
        Ok(Plugin::<P>::from_compiled(compiled)?.into())
    }

    fn signals(&self) -> Vec<(&'static str, &'static str)> {
        P::SIGNALS.iter().map(|signal| (signal.name, signal.help)).collect()
    }

    fn reset(&self, memory: &[u8], compartment: Option<&str>) -> Result<Vec<u8>, Failure> {
        let mut memory = read_memory::<P>(Some(memory))?;
        P::reset(&mut memory, compartment)?;
        Ok(to_json(&memory))
    }

    fn forget(&self, memory: &[u8], compartment: &str) -> Result<Vec<u8>, Failure> {
        let mut memory = read_memory::<P>(Some(memory))?;
        P::forget(&mut memory, compartment)?;
        Ok(to_json(&memory))
    }

    fn import(&self, memory: &[u8]) -> Result<Vec<u8>, Failure> {
        let malformed = |error| Failure::new(Kind::Malformed, format!("memory: {error}")).at("memory");
        Ok(to_json(&serde_json::from_slice::<P::Memory>(memory).map_err(malformed)?))
    }

    fn normalize(&self, snapshot: &Document, tunables: &[Tunable]) -> Result<Vec<u8>, Failure> {
        Ok(to_json(&crate::plugin::tuned::<P>(&snapshot.parse()?, tunables)))
    }

    fn schemas(&self) -> Schemas {
        Schemas::of::<P>()
    }
}

pub trait TypedPlugin: Any + Send + Sync {
    fn policy(&self) -> AnyPolicy;
    fn identity(&self) -> (&str, &[Tunable], &Sandbox);
    fn tuned(&self, tunables: Vec<Tunable>) -> AnyPlugin;
    fn owning_tunables(&self) -> AnyPlugin;
    fn decide(&self, snapshot: &Document, briefly: bool) -> Result<Answer, Failure>;
    fn apply(&self, body: &Document, memory: Option<&[u8]>, revision: u64) -> Result<Applied, Failure>;
    fn test(&self, case: &Case) -> Result<(), Finding>;
}

impl<P: Policy> TypedPlugin for Plugin<P> {
    fn policy(&self) -> AnyPolicy {
        AnyPolicy::of::<P>()
    }

    fn identity(&self) -> (&str, &[Tunable], &Sandbox) {
        (self.digest(), self.tunables(), self.sandbox())
    }

    fn tuned(&self, tunables: Vec<Tunable>) -> AnyPlugin {
        self.with_tunables(tunables).into()
    }

    fn owning_tunables(&self) -> AnyPlugin {
        Plugin::owning_tunables(self).into()
    }

    fn decide(&self, snapshot: &Document, briefly: bool) -> Result<Answer, Failure> {
        let snapshot = snapshot.parse()?;
        let approved = if briefly { self.at(Pace::Brief).decide(&snapshot) } else { self.decide(&snapshot) }?;
        Ok(Answer::new(self.digest(), None, &snapshot, &approved))
    }

    fn apply(&self, body: &Document, memory: Option<&[u8]>, revision: u64) -> Result<Applied, Failure> {
        // A misspelt key counts too, so that the error suggests the spelling.
        let several = P::COMPARTMENTS
            && matches!(body.reader().key(&mut Cursor::default()), Ok(Some(key)) if near_name(&key, "compartments"));
        let mut snapshots: Vec<(String, P::Snapshot)> = if several {
            body.parse_without::<Compartments<_>>(P::REMEMBERED)?.compartments.into_iter().collect()
        } else {
            vec![(DEFAULT_COMPARTMENT.into(), body.parse_without(P::REMEMBERED)?)]
        };
        if snapshots.is_empty() {
            return Err(Malformed::new("name at least one compartment").inside("compartments").into());
        }

        let mut memory = read_memory::<P>(memory)?;
        let approved = self.apply_all(&mut memory, &mut snapshots).map_err(|error| {
            let snapshot = snapshots.iter().find(|(name, _)| *name == error.compartment);
            let recalled = snapshot.filter(|_| error.error.blames_plugin()).map(|(_, it)| to_json(it).into());
            let mut failure = if several { name_compartment(error) } else { error.error.into() };
            failure.recalled = recalled;
            failure
        })?;

        let (plugin, revision) = (self.digest(), Some(revision));
        let decided = || snapshots.iter().zip(&approved);
        let parts = decided().map(|((name, snapshot), approved)| AppliedPart {
            compartment: several.then(|| name.clone()),
            snapshot: if approved.is_held() { Vec::new() } else { to_json(snapshot) },
            answer: Answer::new(plugin, revision, snapshot, approved),
        });
        let parts: Vec<_> = parts.collect();
        let json = if several {
            let compartments = decided().map(|((name, _), approved)| (name.clone(), Decided::of(approved))).collect();
            to_json(&Envelope { plugin, revision, body: Compartments { compartments } })
        } else {
            parts[0].answer.json.clone()
        };
        Ok(Applied { json, memory: to_json(&memory), parts })
    }

    fn test(&self, case: &Case) -> Result<(), Finding> {
        cases::run(self, case)
    }
}

pub fn snapshot_json<P: Policy>(snapshot: &P::Snapshot) -> Document<'static> {
    Document::json(to_json(snapshot))
}

fn read_memory<P: Policy>(json: Option<&[u8]>) -> Result<P::Memory, Failure> {
    let memory = json.map_or_else(|| Ok(P::Memory::default()), serde_json::from_slice);
    memory.map_err(|error| Failure::new(Kind::Unavailable, format!("the subject's stored memory is damaged: {error}")))
}

fn name_compartment(CompartmentError { compartment, error }: CompartmentError) -> Failure {
    if let StepError::Invalid(Invalid { field, problem }) = error {
        return Invalid { field: join_path(&join_path("compartments", &compartment), &field), problem }.into();
    }
    let mut failure = Failure::from(error);
    failure.message = format!("compartment {}: {}", quote(&compartment), failure.message);
    failure
}
