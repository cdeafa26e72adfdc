//! From bytes to a component that can learn nothing from the host.

use super::engine::{Sandbox, with_ample_stack};
use super::fault::Fault;
use super::{complexity, debug};
use sha2::{Digest, Sha256};
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use wasmtime::Engine;
use wasmtime::component::types::ComponentItem;
use wasmtime::component::{Component, ComponentExportIndex};

/// The name of a plugin's bytes: `sha256:` and 64 hex digits.
pub fn digest(bytes: &[u8]) -> String {
    let hex: String = Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect();
    format!("sha256:{hex}")
}

/// A compiled component, before it is matched with a policy.
pub struct Compiled {
    pub(super) sandbox: Sandbox,
    pub(super) digest: String,
    pub(super) component: Component,
}

impl Compiled {
    /// Compiles a component. Other loads in this sandbox wait meanwhile, but calls do not.
    ///
    /// # Errors
    /// If it is no component, is too large or too complex to compile, or imports anything but types and
    /// `rollgate:debug/output`.
    pub fn new(sandbox: &Sandbox, bytes: &[u8]) -> Result<Self, Fault> {
        check_header(bytes, sandbox.limits().plugin_bytes)?;
        complexity::check(bytes)?;
        let _turn = sandbox.turn_to_load();
        // The bytes are a stranger's, so a panic in the compiler is a fault of this load alone.
        let compile = AssertUnwindSafe(|| with_ample_stack(|| Component::from_binary(sandbox.engine(), bytes)));
        let component = catch_unwind(compile).map_err(|_| Fault::of_load("the compiler panicked on it"))?;
        let component = component.map_err(Fault::of_load)?;
        check_imports(&component, sandbox.engine())?;
        Ok(Self { sandbox: sandbox.clone(), digest: digest(bytes), component })
    }

    /// Whether it exports `decide` in this interface, or in a compatible version of it.
    pub fn exports(&self, interface: &str) -> bool {
        self.entry(interface, "decide").is_some()
    }

    /// The fault of a component that exports none of the `wanted` interfaces.
    pub fn wrong_exports(&self, wanted: &[&str]) -> Fault {
        self.lacks("decide", wanted)
    }

    pub(super) fn lacks(&self, function: &str, wanted: &[&str]) -> Fault {
        let component = self.component.component_type();
        let exports: Vec<_> = component.exports(self.sandbox.engine()).map(|(name, _)| name).collect();
        Fault::of_load(format!(
            "it must export `{function}` in {}, but exports [{}]",
            wanted.join(" or "),
            exports.join(", ")
        ))
    }

    pub(crate) fn entry(&self, interface: &str, function: &str) -> Option<ComponentExportIndex> {
        let interface = self.component.get_export_index(None, interface)?;
        self.component.get_export_index(Some(&interface), function)
    }
}

impl fmt::Debug for Compiled {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.digest)
    }
}

fn check_header(bytes: &[u8], limit: usize) -> Result<(), Fault> {
    if bytes.len() > limit {
        Err(Fault::of_load(format!("it is over the size limit of {limit} bytes")))
    } else if bytes.is_empty() {
        Err(Fault::of_load("the file is empty"))
    } else if wasmparser::Parser::is_core_wasm(bytes) {
        Err(Fault::of_load("it is a core module, not a component; wrap it with `wasm-tools component new`"))
    } else if !bytes.starts_with(b"\0asm") {
        Err(Fault::of_load("it is not a WebAssembly binary"))
    } else {
        Ok(())
    }
}

fn check_imports(component: &Component, engine: &Engine) -> Result<(), Fault> {
    let is_type = |item: &ComponentItem| matches!(item, ComponentItem::Type(_));
    let has_only_types = |item: &ComponentItem| match item {
        ComponentItem::ComponentInstance(instance) => instance.exports(engine).all(|(_, export)| is_type(&export.ty)),
        other => is_type(other),
    };
    let component = component.component_type();
    let imports =
        component.imports(engine).filter(|(name, import)| !debug::is_named(name) && !has_only_types(&import.ty));
    let names: Vec<_> = imports.map(|(name, _)| name).collect();
    if names.is_empty() {
        return Ok(());
    }
    Err(Fault::of_load(format!(
        "a plugin may import nothing but types and rollgate:debug/output. Build it without WASI: in Rust with \
         `--target wasm32-unknown-unknown`, in Python with `--stub-wasi`. It imports {}",
        names.join(", ")
    )))
}
