//! The one import that a plugin may have, wit/v2/debug.wit. Text goes out through it, and nothing comes back.

use std::sync::Arc;
use wasmtime::StoreContextMut;
use wasmtime::component::{Linker, WasmStr};

const INTERFACE: &str = "rollgate:debug/output@1.0.0";
const MAX_LINES: usize = 200;
const MAX_TEXT_BYTES: usize = 1024;
/// Leaving the sandbox takes far longer than one instruction. The price is the same with and without a listener,
/// so a plugin does in production what it did under test.
const FUEL_PER_CALL: u64 = 1000;

/// Is given each debug line.
pub type Listener = Arc<dyn Fn(&str) + Send + Sync>;

/// What one instance has said so far.
pub struct Output {
    listener: Option<Listener>,
    lines: usize,
    panic: Option<String>,
}

impl Output {
    pub fn new(listener: Option<Listener>) -> Self {
        Self { listener, lines: 0, panic: None }
    }

    /// The message of its first panic.
    pub fn panic(&self) -> Option<&str> {
        self.panic.as_deref()
    }
}

/// Whether an import of this name asks for the interface, in any minor version. Linking checks its types.
pub fn is_named(import: &str) -> bool {
    import.starts_with("rollgate:debug/output@1.")
}

/// Offers the interface. A text stays in the plugin's memory, unread, unless it is going to be shown.
pub fn add_to<T: AsMut<Output> + 'static>(linker: &mut Linker<T>) -> wasmtime::Result<()> {
    let mut interface = linker.instance(INTERFACE)?;
    interface.func_wrap("print", print::<T>)?;
    interface.func_wrap("panicked", panicked::<T>)
}

fn print<T: AsMut<Output> + 'static>(mut store: StoreContextMut<T>, (text,): (WasmStr,)) -> wasmtime::Result<()> {
    charge(&mut store)?;
    let output = store.data_mut().as_mut();
    let Some(listener) = output.listener.clone() else { return Ok(()) };
    output.lines += 1;
    if output.lines <= MAX_LINES {
        listener(&read(&store, &text));
    } else {
        output.listener = None;
        listener(&format!("(only the first {MAX_LINES} lines of a call are shown)"));
    }
    Ok(())
}

fn panicked<T: AsMut<Output> + 'static>(mut store: StoreContextMut<T>, (text,): (WasmStr,)) -> wasmtime::Result<()> {
    charge(&mut store)?;
    if store.data_mut().as_mut().panic.is_none() {
        let message = read(&store, &text);
        store.data_mut().as_mut().panic = Some(message);
    }
    Ok(())
}

fn charge<T: 'static>(store: &mut StoreContextMut<T>) -> wasmtime::Result<()> {
    let fuel = store.get_fuel()?;
    store.set_fuel(fuel.saturating_sub(FUEL_PER_CALL))
}

/// Bad text is no fault, or a plugin would fail only when somebody listens.
fn read<T: 'static>(store: &StoreContextMut<T>, text: &WasmStr) -> String {
    match text.to_str(store) {
        Ok(text) if text.len() > MAX_TEXT_BYTES => format!("{}…", &text[..text.floor_char_boundary(MAX_TEXT_BYTES)]),
        Ok(text) => text.into_owned(),
        Err(_) => "(text that is not valid Unicode)".into(),
    }
}
