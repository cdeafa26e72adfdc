//! The engine that every plugin runs in, set up so that none can harm the host.

mod fault;
mod limits;
mod permits;
mod program;

pub use fault::{Cause, Fault};
pub use limits::Limits;
pub(crate) use program::{Compiled, Pace, Program};

use permits::Permits;
use std::sync::{Arc, Mutex};
use std::time::Duration;
use wasmtime::{Config, Enabled, Engine, PoolingAllocationConfig};

/// How often a running plugin looks at the clock.
const TICK: Duration = Duration::from_millis(10);
const WASM_STACK: usize = 512 << 10;
/// So much of a slot's memory is wiped in place and not faulted in again: enough for 100,000 nodes.
const KEEP_RESIDENT: usize = 8 << 20;

/// Runs plugins within [`Limits`]. Make one for the process and clone it: each reserves address
/// space for all its slots, and has a timer thread.
#[derive(Clone)]
pub struct Sandbox(Arc<Shared>);

struct Shared {
    engine: Engine,
    limits: Limits,
    permits: Permits,
    /// Neither fuel nor the deadline covers compiling, so plugins load one at a time.
    /// The holder may use the one slot that has no permit.
    loading: Mutex<()>,
}

/// The limits are unusable, or the machine cannot provide them.
#[derive(Debug, thiserror::Error)]
#[error("cannot set up the sandbox: {0}")]
pub struct SetupError(String);

impl Sandbox {
    pub fn new(limits: Limits) -> Result<Self, SetupError> {
        if !(1..=1024).contains(&limits.concurrency) {
            return Err(SetupError("concurrency must be 1 to 1024".into()));
        }
        let engine = Engine::new(&configure(&limits)).map_err(|error| SetupError(format!("{error:#}")))?;
        let weak = engine.weak();
        let tick = move || {
            while weak.upgrade().map(|engine| engine.increment_epoch()).is_some() {
                std::thread::sleep(TICK);
            }
        };
        let timer = std::thread::Builder::new().name("rollgate-timer".into()).spawn(tick);
        timer.map_err(|error| SetupError(error.to_string()))?;
        let permits = Permits::new(limits.concurrency, limits.concurrency_per_policy.max(1));
        Ok(Self(Arc::new(Shared { engine, limits, permits, loading: Mutex::new(()) })))
    }

    pub fn limits(&self) -> &Limits {
        &self.0.limits
    }
}

fn configure(limits: &Limits) -> Config {
    let slots = limits.concurrency + 1;
    let memory = limits.memory_bytes.next_multiple_of(64 << 10);
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(slots)
        .total_memories(slots)
        .total_tables(2 * slots)
        .total_core_instances(64 * slots)
        .max_memories_per_component(1)
        .max_tables_per_component(2)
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
        .wasm_multi_memory(false);
    config
}

/// Wasm runs on the caller's stack, and would abort the process if that ended before its own
/// limit. A thread with too little is lent a larger one.
fn with_ample_stack<T>(work: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(WASM_STACK + (768 << 10), 2 << 20, work)
}
