use wasmtime::{Trap, WasmBacktrace};

/// A plugin would not load, trapped or hit a limit. The next call starts afresh.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Fault {
    cause: Cause,
    message: String,
}

/// What kind of fault it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Cause {
    /// Not a component of this policy that the sandbox accepts.
    Load,
    /// A panic, or any other trap.
    Trap,
    /// It ran too many instructions.
    OutOfFuel,
    /// Unlike the others, this one also depends on how busy the machine is.
    Deadline,
    /// It asked for more memory than its limit.
    OutOfMemory,
    /// It recursed too deeply.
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
    /// What kind of fault it is.
    pub fn cause(&self) -> Cause {
        self.cause
    }

    pub(crate) fn new(cause: Cause, message: impl Into<String>) -> Self {
        let mut message = message.into();
        // Parts of it are names that the plugin chose.
        message.truncate(message.floor_char_boundary(2048));
        Self { cause, message }
    }

    /// A fault of cause [`Load`](Cause::Load).
    #[doc(hidden)]
    pub fn of_load(why: impl std::fmt::Display) -> Self {
        Self::new(Cause::Load, format!("the plugin would not load: {why:#}"))
    }

    /// The same fault, told of the team's rules. The sandbox calls whatever it runs "the plugin".
    #[doc(hidden)]
    pub fn of_rules(self) -> Self {
        match self.message.strip_prefix("the plugin ") {
            Some(rest) => Self::new(self.cause, format!("the rules component {rest}")),
            None => self,
        }
    }

    /// The same fault, in the words of the plugin if it reported a panic first.
    pub(super) fn after_panic(self, panic: Option<&str>) -> Self {
        match (panic, self.cause) {
            (None, _) => self,
            (Some(panic), Cause::Trap) => Self::new(Cause::Trap, format!("the plugin panicked: {panic}")),
            (Some(panic), cause) => Self::new(cause, format!("{self}, after it panicked: {panic}")),
        }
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
        match error.downcast_ref().and_then(authors_function) {
            Some(function) => Self::new(cause, format!("the plugin {what} in {function}")),
            None => Self::new(cause, format!("the plugin {what}")),
        }
    }
}

/// The innermost function of a backtrace that is not Rust's or Go's own.
fn authors_function(backtrace: &WasmBacktrace) -> Option<String> {
    const RUNTIMES: [&str; 6] = ["core::", "std::", "alloc::", "__rust", "runtime.", "internal_"];
    let is_runtime = |name: &str| RUNTIMES.iter().any(|start| name.starts_with(start));
    let names = backtrace.frames().iter().filter_map(|frame| frame.func_name());
    names.map(|name| format!("{:#}", rustc_demangle::demangle(name))).find(|name| !is_runtime(name))
}
