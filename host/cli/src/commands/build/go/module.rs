//! Edits to the core module that `go build` writes. Its code is never changed.

use super::start::Started;
use super::{BUILTIN_IMPORT, NOT_A_PLUGIN};
use anyhow::{Result, bail, ensure};
use rollgate::wasmtime::Val;
use wasm_encoder::{
    ConstExpr, DataSection, EntityType, ExportKind, ExportSection, GlobalSection, ImportSection, MemorySection,
    MemoryType, Module, RawSection,
};
use wasmparser::{Parser, Payload};

/// Followed by its index, the name under which [`exporting_globals`] exports a global.
pub const GLOBAL_PREFIX: &str = "global ";

const PAGE_BYTES: usize = 64 << 10;
/// A block of memory is left out of the file if it is all zeroes.
const BLOCK_BYTES: usize = 64;

/// Go keeps its registers in globals, which the host can read only if they are exported.
pub fn exporting_globals(wasm: &[u8]) -> Result<Vec<u8>> {
    let (mut module, mut globals, mut has_sdk) = (Module::new(), 0, false);
    for payload in Parser::new(0).parse_all(wasm) {
        match payload? {
            Payload::ExportSection(section) => {
                let mut exports = ExportSection::new();
                for export in section {
                    let export = export?;
                    has_sdk |= export.name == "rollgate_call";
                    exports.export(export.name, export.kind.into(), export.index);
                }
                for index in 0..globals {
                    exports.export(&format!("{GLOBAL_PREFIX}{index}"), ExportKind::Global, index);
                }
                module.section(&exports);
            }
            other => {
                if let Payload::GlobalSection(section) = &other {
                    globals = section.count();
                }
                copy(&mut module, wasm, &other);
            }
        }
    }
    ensure!(has_sdk, NOT_A_PLUGIN);
    Ok(module.finish())
}

/// A module that begins in the state of `started`, and has the contract's names for its import and its export.
pub fn as_started(wasm: &[u8], started: &Started, policy_interface: &str) -> Result<Vec<u8>> {
    let mut module = Module::new();
    for payload in Parser::new(0).parse_all(wasm) {
        match payload? {
            Payload::ImportSection(section) => {
                module.section(&named_imports(section, policy_interface)?);
            }
            Payload::ExportSection(section) => {
                module.section(&named_exports(section, &started.function)?);
            }
            Payload::GlobalSection(section) => {
                module.section(&globals(section, &started.globals)?);
            }
            Payload::MemorySection(_) => {
                let minimum = (started.memory.len() / PAGE_BYTES) as u64;
                let memory =
                    MemoryType { minimum, maximum: None, memory64: false, shared: false, page_size_log2: None };
                module.section(MemorySection::new().memory(memory));
            }
            Payload::DataSection(_) => {
                module.section(&data(&started.memory));
            }
            other => copy(&mut module, wasm, &other),
        }
    }
    Ok(module.finish())
}

fn copy(module: &mut Module, wasm: &[u8], payload: &Payload) {
    if let Some((id, range)) = payload.as_section() {
        module.section(&RawSection { id, data: &wasm[range] });
    }
}

fn named_imports(section: wasmparser::ImportSectionReader, policy_interface: &str) -> Result<ImportSection> {
    let mut imports = ImportSection::new();
    for import in section.into_imports() {
        let import = import?;
        let (module, name) =
            if import.module == BUILTIN_IMPORT { (policy_interface, "decide") } else { (import.module, import.name) };
        imports.import(module, name, EntityType::try_from(import.ty)?);
    }
    Ok(imports)
}

fn named_exports(section: wasmparser::ExportSectionReader, function: &str) -> Result<ExportSection> {
    let mut exports = ExportSection::new();
    for export in section {
        let export = export?;
        let name = match export.name {
            "rollgate_call" => function,
            "memory" | "cabi_realloc" => export.name,
            // A component would run `_initialize` again.
            _ => continue,
        };
        exports.export(name, export.kind.into(), export.index);
    }
    Ok(exports)
}

fn globals(section: wasmparser::GlobalSectionReader, values: &[Val]) -> Result<GlobalSection> {
    let mut globals = GlobalSection::new();
    for (global, value) in section.into_iter().zip(values) {
        let value = match *value {
            Val::I32(number) => ConstExpr::i32_const(number),
            Val::I64(number) => ConstExpr::i64_const(number),
            _ => bail!("this version of Go has a global that is no integer"),
        };
        globals.global(global?.ty.try_into()?, &value);
    }
    Ok(globals)
}

fn data(memory: &[u8]) -> DataSection {
    let is_zero = |block: &[u8; BLOCK_BYTES]| *block == [0; BLOCK_BYTES];
    let (mut data, mut address) = (DataSection::new(), 0);
    for run in memory.as_chunks().0.chunk_by(|a, b| is_zero(a) == is_zero(b)) {
        if !is_zero(&run[0]) {
            data.active(0, &ConstExpr::i32_const(address as i32), run.as_flattened().iter().copied());
        }
        address += run.len() * BLOCK_BYTES;
    }
    data
}
