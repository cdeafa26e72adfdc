//! One call of a plugin's `decide` or the rules' `check`, in a fresh instance and within the limits.

use super::compiled::Compiled;
use super::debug::{self, Output};
use super::engine::{Sandbox, TICK, with_ample_stack};
use super::fault::{Cause, Fault};
use crate::values::Invalid;
use std::cell::Cell;
use std::time::{Duration, Instant};
use wasmtime::component::{ComponentExportIndex, ComponentNamedList, Instance, InstancePre, Lift, Linker, Lower};
use wasmtime::{ResourceLimiter, Store, UpdateDeadline};

/// Enough for any small snapshot, and spent in under a millisecond.
const BRIEF_FUEL: u64 = 500_000;

/// Which of the sandbox's limits a call runs under.
#[derive(Clone, Copy, PartialEq)]
pub enum Bounds {
    Full,
    /// No deadline, so that the result does not depend on load.
    FuelOnly,
    /// Faults rather than wait for its turn or run for long.
    Brief,
}

/// The time that one call has spent in the plugin so far, over all its compartments.
#[derive(Default)]
pub struct TimeSpent(Cell<Duration>);

/// A component with one function of one interface, ready to be instantiated.
pub struct Program {
    sandbox: Sandbox,
    digest: String,
    policy: &'static str,
    interface: &'static str,
    prepared: InstancePre<Guest>,
    entry: ComponentExportIndex,
}

impl Program {
    pub fn new(
        compiled: Compiled,
        policy: &'static str,
        interface: &'static str,
        function: &str,
    ) -> Result<Self, Fault> {
        let entry = compiled.entry(interface, function).ok_or_else(|| compiled.lacks(function, &[interface]))?;
        let Compiled { sandbox, digest, component } = compiled;
        let mut linker = Linker::new(sandbox.engine());
        debug::add_to(&mut linker).map_err(Fault::of_load)?;
        let prepared = linker.instantiate_pre(&component).map_err(Fault::of_load)?;
        Ok(Self { sandbox, digest, policy, interface, prepared, entry })
    }

    pub fn digest(&self) -> &str {
        &self.digest
    }

    pub fn sandbox(&self) -> &Sandbox {
        &self.sandbox
    }

    /// A call with the allowances for a snapshot of this many list elements.
    pub fn call<'a>(&'a self, bounds: Bounds, elements: usize, spent: &'a TimeSpent) -> Call<'a> {
        let limits = self.sandbox.limits();
        let fuel = limits.fuel.saturating_add(limits.fuel_per_element.saturating_mul(elements as u64));
        let result_bytes = limits.result_bytes.saturating_add(limits.result_bytes_per_element.saturating_mul(elements));
        let (fuel, deadline) = match bounds {
            Bounds::Full => (fuel, Some(limits.deadline)),
            Bounds::FuelOnly => (fuel, None),
            Bounds::Brief => (fuel.min(BRIEF_FUEL), Some(TICK.min(limits.deadline))),
        };
        Call { program: self, bounds, fuel, result_bytes, deadline, spent }
    }
}

/// A program and its allowances. The contract supplies the types.
pub struct Call<'a> {
    program: &'a Program,
    bounds: Bounds,
    fuel: u64,
    result_bytes: usize,
    deadline: Option<Duration>,
    spent: &'a TimeSpent,
}

impl Call<'_> {
    /// As [`check_signature`](Self::check_signature), for a plugin's `decide`.
    pub fn check_types<Snapshot: Lower, Decision: Lift>(&self) -> Result<(), Fault> {
        self.check_signature::<(&Snapshot,), Decision>()
    }

    /// As [`invoke`](Self::invoke), for a plugin's `decide`.
    pub fn run<Snapshot: Lower, Decision: Lift>(
        &self,
        snapshot: &Snapshot,
    ) -> Result<Result<Decision, Invalid>, Fault> {
        self.invoke((snapshot,))
    }

    /// Only an instance shows whether the component's types are the contract's.
    pub fn check_signature<Params: ComponentNamedList + Lower, Reply: Lift>(&self) -> Result<(), Fault> {
        let Program { sandbox, interface, entry, .. } = self.program;
        let _turn = sandbox.turn_to_load();
        with_ample_stack(|| {
            let (mut store, instance) = self.instantiate().map_err(Fault::of_load)?;
            match instance.get_typed_func::<Params, (Result<Reply, Invalid>,)>(&mut store, entry) {
                Ok(_) => Ok(()),
                Err(error) => Err(Fault::of_load(format!("its types are not those of {interface}: {error:#}"))),
            }
        })
    }

    pub fn invoke<Params: ComponentNamedList + Lower, Reply: Lift>(
        &self,
        params: Params,
    ) -> Result<Result<Reply, Invalid>, Fault> {
        // Many short runs would each end before they look at the clock.
        if let Some(deadline) = self.deadline.filter(|deadline| self.spent.0.get() > *deadline) {
            return Err(missed(deadline));
        }
        let (permits, policy) = (self.program.sandbox.permits(), self.program.policy);
        let permit =
            if self.bounds == Bounds::Brief { permits.try_acquire(policy) } else { Some(permits.acquire(policy)) };
        let _held_until_the_store_drops = permit.ok_or_else(|| Fault::new(Cause::Deadline, "no instance is free"))?;

        let began = Instant::now();
        let result = with_ample_stack(|| {
            let (mut store, instance) = self.instantiate()?;
            let entry = &self.program.entry;
            let function = instance.get_typed_func::<Params, (Result<Reply, Invalid>,)>(&mut store, entry);
            match function.and_then(|function| function.call(&mut store, params)) {
                Ok((reply,)) => Ok(reply),
                Err(error) => Err(self.fault(error, &store)),
            }
        });
        self.spent.0.set(self.spent.0.get() + began.elapsed());
        result
    }

    /// Every limit is in place first, because a start function is plugin code too.
    fn instantiate(&self) -> Result<(Store<Guest>, Instance), Fault> {
        let sandbox = &self.program.sandbox;
        let limit = MemoryLimit { limit: sandbox.limits().memory_bytes, used: 0 };
        let mut store = Store::new(sandbox.engine(), Guest { limit, output: Output::new(sandbox.listener()) });
        store.limiter(|guest| &mut guest.limit);
        store.set_hostcall_fuel(self.result_bytes);
        store.set_epoch_deadline(1);
        let (deadline, spent, began) = (self.deadline, self.spent.0.get(), Instant::now());
        store.epoch_deadline_callback(move |_| match deadline {
            Some(deadline) if spent + began.elapsed() >= deadline => Err(missed(deadline).into()),
            _ => Ok(UpdateDeadline::Continue(1)),
        });
        match store.set_fuel(self.fuel).and_then(|()| self.program.prepared.instantiate(&mut store)) {
            Ok(instance) => Ok((store, instance)),
            Err(error) => Err(self.fault(error, &store)),
        }
    }

    fn fault(&self, error: wasmtime::Error, store: &Store<Guest>) -> Fault {
        Fault::of_call(error, self.fuel, self.result_bytes).after_panic(store.data().output.panic())
    }
}

fn missed(deadline: Duration) -> Fault {
    Fault::new(Cause::Deadline, format!("the plugin passed its deadline of {deadline:?}; this also depends on load"))
}

/// What the host keeps beside one instance.
struct Guest {
    limit: MemoryLimit,
    output: Output,
}

impl AsMut<Output> for Guest {
    fn as_mut(&mut self) -> &mut Output {
        &mut self.output
    }
}

/// For all of an instance's memories together. The pool alone would fail an allocation with the same trap as any panic.
struct MemoryLimit {
    limit: usize,
    used: usize,
}

impl ResourceLimiter for MemoryLimit {
    fn memory_growing(&mut self, current: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        self.used = self.used.saturating_add(desired - current);
        if self.used > self.limit {
            let message = format!("the plugin asked for more than its memory limit of {} bytes", self.limit);
            return Err(Fault::new(Cause::OutOfMemory, message).into());
        }
        Ok(true)
    }

    fn table_growing(&mut self, _: usize, _: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        Ok(true) // The pool bounds tables.
    }
}
