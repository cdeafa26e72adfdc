//! Makes a component of a Go module.

use super::{DEBUG_INTERFACE, WASI};
use anyhow::{Context, Result};
use include_dir::{Dir, include_dir};
use rollgate::json::AnyPolicy;
use wasm_encoder::{
    Alias, ComponentAliasSection, ComponentExportKind::Instance, ComponentExportSection, ComponentInstanceSection,
    ComponentSection, ComponentSectionId, RawSection,
};
use wit_component::{ComponentEncoder, StringEncoding, embed_component_metadata};
use wit_parser::Resolve;

static CONTRACTS: Dir = include_dir!("$CARGO_MANIFEST_DIR/src/commands/build/go/wit");

/// A component that exports `interface`. It imports the policy's `decide` if the module calls it.
pub fn wrap(mut module: Vec<u8>, mut wasi: Vec<u8>, policy: &AnyPolicy, interface: &str) -> Result<Vec<u8>> {
    let mut resolve = Resolve::new();
    for name in ["debug.wit", &format!("{}.wit", policy.name)] {
        let contract = CONTRACTS.get_file(name).and_then(|file| file.contents_utf8());
        resolve.push_str(name, contract.with_context(|| format!("there is no contract {name}"))?)?;
    }
    let worlds = format!(
        "package rollgate:go;
         world wasi {{ import {DEBUG_INTERFACE}; }}
         world program {{ import {DEBUG_INTERFACE}; import {}; export {interface}; }}",
        policy.interface
    );
    let worlds = resolve.push_str("go.wit", &worlds)?;
    for (wasm, world) in [(&mut module, "program"), (&mut wasi, "wasi")] {
        embed_component_metadata(wasm, &resolve, resolve.select_world(&[worlds], Some(world))?, StringEncoding::UTF8)?;
    }
    ComponentEncoder::default().module(&module)?.adapter(WASI, &wasi)?.encode()
}

/// What the two parts import, and so the whole. These are its instances 0 and 1.
const IMPORTS: &str = r#"(component
  (import "{debug}" (instance
    (export "print" (func (param "text" string)))
    (export "panicked" (func (param "message" string)))))
  (import "{types}" (instance
    (type $invalid (record (field "field" string) (field "problem" string)))
    (type $pair (record (field "name" string) (field "value" string)))
    (type $violation (record (field "rule" string) (field "message" string) (field "objects" (list string))))
    (export "invalid" (type (eq $invalid)))
    (export "tunable" (type (eq $pair)))
    (export "label" (type (eq $pair)))
    (export "violation" (type (eq $violation))))))"#;

/// One component of two, in which the built-in policy is the `decide` that `program` imports.
pub fn with_builtin(program: &[u8], policy: &AnyPolicy, interface: &str) -> Result<Vec<u8>> {
    let types = policy.interface.replace("/policy@", "/types@");
    let mut whole = wat::parse_str(IMPORTS.replace("{debug}", DEBUG_INTERFACE).replace("{types}", &types))?;
    let mut arguments = vec![(DEBUG_INTERFACE, Instance, 0), (types.as_str(), Instance, 1)];

    // Each part adds two instances: itself, and the interface that it exports.
    let mut newest = 1;
    for (index, (part, exports)) in (0..).zip([(policy.builtin, policy.interface), (program, interface)]) {
        RawSection { id: ComponentSectionId::Component.into(), data: part }.append_to_component(&mut whole);
        ComponentInstanceSection::new().instantiate(index, arguments.clone()).append_to_component(&mut whole);
        let alias = Alias::InstanceExport { instance: newest + 1, kind: Instance, name: exports };
        ComponentAliasSection::new().alias(alias).append_to_component(&mut whole);
        newest += 2;
        arguments.push((exports, Instance, newest));
    }
    ComponentExportSection::new().export(interface, Instance, newest, None).append_to_component(&mut whole);
    Ok(whole)
}
