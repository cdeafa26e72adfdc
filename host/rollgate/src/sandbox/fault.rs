use wasmtime::{Trap, WasmBacktrace};

/// A plugin would not load, trapped or hit a limit. The next call starts afresh.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    cause: Cause,
    message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cause {
    /// Not a component of this policy that the sandbox accepts.
    Load,
    /// A panic, or any other trap.
    Trap,
    OutOfFuel,
    /// Unlike the others, this one also depends on how busy the machine is.
    Deadline,
    OutOfMemory,
    StackOverflow,
    /// The result is too large, or breaks the contract.
    BadResult,
}

impl Cause {
    /// A snake_case name, for logs and metrics.
    pub fn name(self) -> &'static str {
        match self {
            Self::Load => "load",
            Self::Trap => "trap",
            Self::OutOfFuel => "out_of_fuel",
            Self::Deadline => "deadline",
            Self::OutOfMemory => "out_of_memory",
            Self::StackOverflow => "stack_overflow",
            Self::BadResult => "bad_result",
        }
    }
}

impl Fault {
    pub fn cause(&self) -> Cause {
        self.cause
    }

    pub(crate) fn new(cause: Cause, message: impl Into<String>) -> Self {
        let mut message = message.into();
        // Parts of it are names that the plugin chose.
        message.truncate(message.floor_char_boundary(2048));
        Self { cause, message }
    }

    pub(super) fn of_call(error: wasmtime::Error, fuel: u64, result_bytes: usize) -> Self {
        if let Some(fault) = error.downcast_ref::<Self>() {
            return fault.clone();
        }
        let root = error.root_cause().to_string();
        let (cause, what) = match error.downcast_ref::<Trap>() {
            Some(Trap::OutOfFuel) => (Cause::OutOfFuel, format!("ran out of fuel ({fuel} units)")),
            Some(Trap::StackOverflow) => (Cause::StackOverflow, "overflowed its stack".into()),
            Some(Trap::UnreachableCodeReached) => (Cause::Trap, "panicked or trapped (unreachable)".into()),
            Some(Trap::MemoryOutOfBounds) => {
                (Cause::Trap, "trapped out of bounds of its memory, as a stack overflow in Rust does".into())
            }
            Some(trap) => (Cause::Trap, format!("trapped ({trap})")),
            // Wasmtime keeps this error's type private.
            None if root.contains("hostcalls") => {
                (Cause::BadResult, format!("returned a result over the size limit of {result_bytes} bytes"))
            }
            None => (Cause::BadResult, format!("returned a result that breaks the contract: {root}")),
        };
        let frames = error.downcast_ref::<WasmBacktrace>().map_or(&[][..], WasmBacktrace::frames);
        let names = frames.iter().filter_map(|frame| frame.func_name());
        let is_runtime = |name: &str| ["core::", "std::", "alloc::", "__rust"].iter().any(|p| name.starts_with(p));
        let place = names.map(|name| format!("{:#}", rustc_demangle::demangle(name))).find(|name| !is_runtime(name));
        let place = place.map(|name| format!(" in {name}")).unwrap_or_default();
        Self::new(cause, format!("the plugin {what}{place}"))
    }
}
