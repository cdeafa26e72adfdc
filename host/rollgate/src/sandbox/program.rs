//! From bytes to a checked component, and one call in a fresh instance.

use super::{Cause, Fault, Sandbox, TICK, with_ample_stack};
use crate::{Invalid, Policy};
use std::marker::PhantomData;
use std::sync::PoisonError;
use std::time::{Duration, Instant};
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component, ComponentExportIndex, InstancePre, Linker};
use wasmtime::{ResourceLimiter, Store, UpdateDeadline};

/// Enough for any small snapshot, and spent in under a millisecond.
const BRIEF_FUEL: u64 = 500_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Pace {
    Normal,
    /// Without the deadline, so that the result does not depend on load.
    Unhurried,
    /// Faults rather than wait for a slot or run for long.
    Brief,
}

/// A component that asks nothing of the host, before it is matched with a policy.
pub struct Compiled {
    pub sandbox: Sandbox,
    pub digest: String,
    component: Component,
}

fn refuse(why: impl std::fmt::Display) -> Fault {
    Fault::new(Cause::Load, format!("the plugin would not load: {why}"))
}

impl Compiled {
    pub fn new(sandbox: &Sandbox, bytes: &[u8]) -> Result<Self, Fault> {
        let limit = sandbox.limits().plugin_bytes;
        match bytes {
            _ if bytes.len() > limit => return Err(refuse(format!("it is over the size limit of {limit} bytes"))),
            [] => return Err(refuse("the file is empty")),
            [0, b'a', b's', b'm', 1, 0, 0, 0, ..] => {
                return Err(refuse("it is a core module, not a component; wrap it with `wasm-tools component new`"));
            }
            [0, b'a', b's', b'm', ..] => {}
            _ => return Err(refuse("it is not a WebAssembly binary")),
        }
        let engine = &sandbox.0.engine;
        let _alone = sandbox.0.loading.lock().unwrap_or_else(PoisonError::into_inner);
        let component = with_ample_stack(|| Component::from_binary(engine, bytes));
        let component = component.map_err(|error| refuse(format!("{error:#}")))?;

        let ty = component.component_type();
        let only_types = |item: &ComponentItem| match item {
            ComponentItem::ComponentInstance(it) => {
                it.exports(engine).all(|(_, export)| matches!(export.ty, ComponentItem::Type(_)))
            }
            other => matches!(other, ComponentItem::Type(_)),
        };
        let imports: Vec<_> = ty.imports(engine).filter(|(_, it)| !only_types(&it.ty)).map(|(name, _)| name).collect();
        if !imports.is_empty() {
            return Err(refuse(format!(
                "a plugin may import nothing but types. Build it without WASI: in Rust with \
                 `--target wasm32-unknown-unknown`, in Python with `--stub-wasi`. It imports {}",
                imports.join(", ")
            )));
        }
        Ok(Self { sandbox: sandbox.clone(), digest: crate::digest(bytes), component })
    }

    /// The `decide` of an interface, in any compatible version.
    pub fn entry(&self, interface: &str) -> Option<ComponentExportIndex> {
        let interface = self.component.get_export_index(None, interface)?;
        self.component.get_export_index(Some(&interface), "decide")
    }

    pub fn wrong_exports(&self, wanted: &str) -> Fault {
        let ty = self.component.component_type();
        let exports: Vec<_> = ty.exports(&self.sandbox.0.engine).map(|(name, _)| name).collect();
        refuse(format!("it must export `decide` in {wanted}, but exports [{}]", exports.join(", ")))
    }
}

pub struct Program<P> {
    pub sandbox: Sandbox,
    pub digest: String,
    pre: InstancePre<MemoryLimit>,
    entry: ComponentExportIndex,
    policy: PhantomData<P>,
}

type Reply<P> = Result<<P as Policy>::Decision, Invalid>;

impl<P: Policy> Program<P> {
    pub fn new(compiled: Compiled) -> Result<Self, Fault> {
        let entry = compiled.entry(P::INTERFACE).ok_or_else(|| compiled.wrong_exports(P::INTERFACE))?;
        let Compiled { sandbox, digest, component } = compiled;
        let pre = Linker::new(&sandbox.0.engine).instantiate_pre(&component).map_err(|e| refuse(format!("{e:#}")))?;
        let program = Self { sandbox, digest, pre, entry, policy: PhantomData };

        // Only an instance shows whether the component's types are the contract's.
        let limits = program.sandbox.limits();
        let alone = program.sandbox.0.loading.lock().unwrap_or_else(PoisonError::into_inner);
        with_ample_stack(|| {
            let started = program.start(limits.fuel, limits.result_bytes, Some(limits.deadline));
            let (mut store, instance) = started.map_err(|error| refuse(Fault::of_call(error, limits.fuel, 0)))?;
            let typed = instance.get_typed_func::<(&P::Snapshot,), (Reply<P>,)>(&mut store, &program.entry);
            typed.map(drop).map_err(|error| refuse(format!("its types are not those of {}: {error:#}", P::INTERFACE)))
        })?;
        drop(alone);
        Ok(program)
    }

    pub fn call(&self, snapshot: &P::Snapshot, pace: Pace) -> Result<Reply<P>, Fault> {
        let (limits, permits) = (self.sandbox.limits(), &self.sandbox.0.permits);
        let elements = P::elements(snapshot);
        let fuel = limits.fuel.saturating_add(limits.fuel_per_element.saturating_mul(elements as u64));
        let result_bytes = limits.result_bytes.saturating_add(limits.result_bytes_per_element.saturating_mul(elements));
        let (permit, fuel, deadline) = match pace {
            Pace::Normal => (Some(permits.acquire(P::NAME)), fuel, Some(limits.deadline)),
            Pace::Unhurried => (Some(permits.acquire(P::NAME)), fuel, None),
            Pace::Brief => (permits.try_acquire(P::NAME), fuel.min(BRIEF_FUEL), Some(TICK.min(limits.deadline))),
        };
        let _held_until_the_store_drops = permit.ok_or_else(|| Fault::new(Cause::Deadline, "no slot is free"))?;
        with_ample_stack(|| {
            let (mut store, instance) = self.start(fuel, result_bytes, deadline)?;
            let decide = instance.get_typed_func::<(&P::Snapshot,), (Reply<P>,)>(&mut store, &self.entry)?;
            Ok(decide.call(&mut store, (snapshot,))?.0)
        })
        .map_err(|error| Fault::of_call(error, fuel, result_bytes))
    }

    /// Every limit is in place first, because a start function is plugin code too.
    fn start(
        &self,
        fuel: u64,
        result_bytes: usize,
        deadline: Option<Duration>,
    ) -> wasmtime::Result<(Store<MemoryLimit>, wasmtime::component::Instance)> {
        let mut store = Store::new(&self.sandbox.0.engine, MemoryLimit(self.sandbox.limits().memory_bytes));
        store.limiter(|limit| limit);
        store.set_fuel(fuel)?;
        store.set_hostcall_fuel(result_bytes);
        store.set_epoch_deadline(1);
        let began = Instant::now();
        store.epoch_deadline_callback(move |_| match deadline {
            Some(deadline) if began.elapsed() >= deadline => {
                let message = format!("the plugin passed its deadline of {deadline:?}; this also depends on load");
                Err(Fault::new(Cause::Deadline, message).into())
            }
            _ => Ok(UpdateDeadline::Continue(1)),
        });
        let instance = self.pre.instantiate(&mut store)?;
        Ok((store, instance))
    }
}

/// The pool alone would fail an allocation with the same trap as any panic.
struct MemoryLimit(usize);

impl ResourceLimiter for MemoryLimit {
    fn memory_growing(&mut self, _: usize, desired: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        if desired > self.0 {
            let message = format!("the plugin asked for more than its memory limit of {} bytes", self.0);
            return Err(Fault::new(Cause::OutOfMemory, message).into());
        }
        Ok(true)
    }

    fn table_growing(&mut self, _: usize, _: usize, _: Option<usize>) -> wasmtime::Result<bool> {
        Ok(true) // The pool bounds tables.
    }
}
