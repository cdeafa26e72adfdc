//! The engine that every plugin runs in.

use super::debug::Listener;
use super::limits::Limits;
use super::permits::Permits;
use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;
use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig};

/// How often a running plugin looks at the clock.
pub const TICK: Duration = Duration::from_millis(10);
const WASM_STACK: usize = 512 << 10;
/// So much of an instance's memory is wiped in place and not faulted in again: enough for 100,000 nodes.
const KEEP_RESIDENT: usize = 12 << 20;

/// Runs plugins within [`Limits`]. Make one for the process and clone it: each reserves address
/// space for all its instances, and has a timer thread.
#[derive(Clone)]
pub struct Sandbox {
    shared: Arc<Shared>,
    listener: Option<Listener>,
}

struct Shared {
    engine: Engine,
    limits: Limits,
    permits: Permits,
    loading: Mutex<()>,
}

/// The limits are unusable, or the machine cannot provide them. Its source says which.
#[derive(Debug)]
pub struct SetupError(wasmtime::Error);

impl fmt::Display for SetupError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "cannot set up the sandbox: {}", self.0)
    }
}

impl std::error::Error for SetupError {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        self.0.source()
    }
}

impl Sandbox {
    /// Sets up the engine and starts its timer.
    ///
    /// # Errors
    /// If `concurrency` is not 1 to 1,024, or the machine refuses the address space or the thread.
    pub fn new(limits: Limits) -> Result<Self, SetupError> {
        if !(1..=1024).contains(&limits.concurrency) {
            return Err(SetupError(wasmtime::Error::msg("concurrency must be 1 to 1024")));
        }
        let engine = Engine::new(&configure(&limits)).map_err(SetupError)?;
        start_timer(&engine).map_err(|error| SetupError(error.into()))?;
        let permits = Permits::new(limits.concurrency, limits.concurrency_per_policy.max(1));
        Ok(Self { shared: Arc::new(Shared { engine, limits, permits, loading: Mutex::new(()) }), listener: None })
    }

    /// The same sandbox, which gives `listener` the debug lines of the plugins that are then loaded in it: up to 200
    /// a call, of 1 KiB each. They are the plugin's own text, so escape them. The listener's time counts toward
    /// the call's deadline.
    pub fn with_debug_listener(&self, listener: impl Fn(&str) + Send + Sync + 'static) -> Self {
        Self { shared: self.shared.clone(), listener: Some(Arc::new(listener)) }
    }

    pub(super) fn listener(&self) -> Option<Listener> {
        self.listener.clone()
    }

    /// The limits that it was made with.
    pub fn limits(&self) -> &Limits {
        &self.shared.limits
    }

    pub(super) fn engine(&self) -> &Engine {
        &self.shared.engine
    }

    pub(super) fn permits(&self) -> &Permits {
        &self.shared.permits
    }

    /// Neither fuel nor the deadline covers compiling, so plugins load one at a time.
    /// The holder may use the pool's one instance that has no permit.
    pub(super) fn turn_to_load(&self) -> MutexGuard<'_, ()> {
        self.shared.loading.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl fmt::Debug for Sandbox {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_tuple("Sandbox").field(self.limits()).finish()
    }
}

/// The thread ends when the engine is dropped.
fn start_timer(engine: &Engine) -> std::io::Result<()> {
    let engine = engine.weak();
    let tick = move || {
        while let Some(engine) = engine.upgrade() {
            engine.increment_epoch();
            drop(engine);
            std::thread::sleep(TICK);
        }
    };
    std::thread::Builder::new().name("rollgate-timer".into()).spawn(tick)?;
    Ok(())
}

fn configure(limits: &Limits) -> Config {
    let slots = limits.concurrency + 1;
    let memory = limits.memory_bytes.next_multiple_of(64 << 10);
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(slots)
        .total_memories(2 * slots)
        .total_tables(4 * slots)
        .total_core_instances(64 * slots)
        // A plugin may be composed of two: the author's own, and the built-in one that it calls.
        .max_memories_per_component(2)
        .max_tables_per_component(4)
        .max_core_instances_per_component(64)
        .max_memory_size(memory);
    // Keeping pages pays only if the kernel can say which of them a call has dirtied.
    if PoolingAllocationConfig::is_pagemap_scan_available() {
        pool.linear_memory_keep_resident(KEEP_RESIDENT).table_keep_resident(64 << 10).pagemap_scan(Enabled::Auto);
    }

    let mut config = Config::new();
    config
        .allocation_strategy(pool)
        // The default reserves 4 GiB a slot, which `ulimit -v` refuses.
        .memory_reservation(memory as u64)
        .memory_guard_size(64 << 10)
        .memory_may_move(false)
        .max_wasm_stack(WASM_STACK)
        .consume_fuel(true)
        .epoch_interruption(true)
        .cranelift_nan_canonicalization(true)
        .wasm_relaxed_simd(false)
        .wasm_memory64(false)
        // The adapters that wasmtime writes for a composed component name two memories, and it panics if it may not.
        .wasm_multi_memory(true);
    config
}

/// Wasm runs on the caller's stack, and would abort the process if that ended before its own
/// limit. A thread with too little is lent a larger one.
pub fn with_ample_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(WASM_STACK + (768 << 10), 2 << 20, work)
}
