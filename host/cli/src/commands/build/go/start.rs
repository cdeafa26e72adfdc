//! Runs the initialisation of Go's runtime and of the program's packages. It takes several times as long as a small
//! decision, and every call has a fresh instance.

use super::module::GLOBAL_PREFIX;
use super::{BUILTIN_IMPORT, DEBUG_INTERFACE, WASI};
use crate::output::plain;
use anyhow::{Result, anyhow};
use rollgate::wasmtime::{self, Caller, Config, Engine, Instance, Linker, Memory, Module, OptLevel, Store, Val};
use std::io::Write;

/// The state of a module whose initialisation has run.
pub struct Started {
    pub memory: Vec<u8>,
    pub globals: Vec<Val>,
    /// The contract's name for the function that the program has chosen to be. Empty if it has chosen none.
    pub function: String,
    pub calls_builtin: bool,
}

/// The program and its WASI each import from the other, so these are filled in once both exist.
#[derive(Default)]
struct Links {
    memory: Option<Memory>,
    wasi: Option<Instance>,
}

pub fn run(module: &[u8], wasi: &[u8]) -> Result<Started> {
    let mut config = Config::new();
    // Little of the code runs, and only once.
    config.cranelift_opt_level(OptLevel::None).cranelift_regalloc_algorithm(wasmtime::RegallocAlgorithm::SinglePass);
    config.cranelift_nan_canonicalization(true);
    let engine = Engine::new(&config).map_err(plainly)?;
    let module = Module::from_binary(&engine, module).map_err(plainly)?;
    initialise(&module, &Module::from_binary(&engine, wasi).map_err(plainly)?).map_err(plainly)
}

fn plainly(error: wasmtime::Error) -> anyhow::Error {
    if error.is::<wasmtime::Trap>() {
        return anyhow!("the program failed while its packages were initialised");
    }
    anyhow!("cannot initialise the program: {}", error.root_cause())
}

fn initialise(module: &Module, wasi: &Module) -> wasmtime::Result<Started> {
    let mut store = Store::new(module.engine(), Links::default());
    let mut linker = linker(module)?;
    let program = linker.instantiate(&mut store, module)?;
    let memory = program.get_memory(&mut store, "memory").ok_or_else(|| wasmtime::Error::msg("it has no memory"))?;
    linker.define(&store, "env", "memory", memory)?;
    let wasi = linker.instantiate(&mut store, wasi)?;
    *store.data_mut() = Links { memory: Some(memory), wasi: Some(wasi) };

    program.get_typed_func::<(), ()>(&mut store, "_initialize")?.call(&mut store, ())?;
    let string = program.get_typed_func::<(), u32>(&mut store, "rollgate_describe")?.call(&mut store, ())?;
    let mut place = [[0; 4]; 2];
    memory.read(&store, string as usize, place.as_flattened_mut())?;
    let [address, length] = place.map(u32::from_le_bytes);

    let globals = (0..).map_while(|index| {
        let global = program.get_global(&mut store, &format!("{GLOBAL_PREFIX}{index}"))?;
        Some(global.get(&mut store))
    });
    Ok(Started {
        globals: globals.collect(),
        memory: memory.data(&store).to_vec(),
        function: text(memory.data(&store), address, length),
        calls_builtin: module.imports().any(|import| import.module() == BUILTIN_IMPORT),
    })
}

fn linker(module: &Module) -> wasmtime::Result<Linker<Links>> {
    let mut linker = Linker::new(module.engine());
    // Go imports some functions twice.
    linker.allow_shadowing(true);
    for import in module.imports().filter(|import| import.module() == WASI) {
        let name = import.name().to_owned();
        let forward = move |mut caller: Caller<Links>, arguments: &[Val], results: &mut [Val]| {
            let function = caller.data().wasi.and_then(|wasi| wasi.get_func(&mut caller, &name));
            let function = function.ok_or_else(|| wasmtime::Error::msg(format!("it calls WASI's {name}")))?;
            function.call(&mut caller, arguments, results)
        };
        linker.func_new(WASI, import.name(), import.ty().unwrap_func().clone(), forward)?;
    }
    linker.func_wrap(DEBUG_INTERFACE, "print", |caller: Caller<Links>, address: u32, length: u32| {
        let memory = caller.data().memory.map_or(&[][..], |memory| memory.data(&caller));
        let _ = writeln!(std::io::stderr(), "{}", plain(text(memory, address, length)));
    })?;
    // The same line has been printed.
    linker.func_wrap(DEBUG_INTERFACE, "panicked", |_: u32, _: u32| {})?;
    linker.func_wrap(BUILTIN_IMPORT, "builtin", |_: u32, _: u32| -> wasmtime::Result<()> {
        Err(wasmtime::Error::msg("`Builtin` can be called only during a decision"))
    })?;
    Ok(linker)
}

fn text(memory: &[u8], address: u32, length: u32) -> String {
    let bytes = memory.get(address as usize..).and_then(|rest| rest.get(..length as usize));
    String::from_utf8_lossy(bytes.unwrap_or_default()).into_owned()
}
