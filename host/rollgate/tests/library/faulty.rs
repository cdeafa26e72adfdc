//! Small revert-gate components, written by hand to misbehave in one way each.

use wit_component::{ComponentEncoder, StringEncoding};

/// Pieces of a core module. Left as they are, they answer "keep driving".
#[derive(Default)]
pub struct Faulty<'a> {
    /// Runs in `decide`, and may overwrite the result at address 0.
    pub decide: &'a str,
    pub realloc: &'a str,
    pub post_return: &'a str,
    pub start: &'a str,
    /// Further fields of the module.
    pub extra: &'a str,
    pub pages: u32,
    pub version: Option<&'a str>,
    /// Text to replace in the contract.
    pub contract: (&'a str, &'a str),
}

// Offsets in the result.
pub const VERDICTS: u32 = 4;
pub const NEXT: u32 = 16;
pub const REASON: u32 = 20;
pub const MESSAGE: u32 = 28;

/// Sets a string or a list of the result.
pub fn slice(at: u32, pointer: u32, length: u32) -> String {
    format!(
        "(i32.store (i32.const {at}) (i32.const {pointer})) (i32.store offset=4 (i32.const {at}) (i32.const {length}))"
    )
}

impl Faulty<'_> {
    pub fn core_module(&self) -> Vec<u8> {
        let Self { decide, realloc, post_return, start, extra, .. } = self;
        let name = format!("rollgate:policy/revert-gate@{}#decide", self.version.unwrap_or("1.0.0"));
        let (pages, reason) = (self.pages.max(1), slice(REASON, 100, 2));
        let module = format!(
            r#"(module {extra}
                (memory (export "memory") {pages})
                (data (i32.const 100) "okNO\ffsettings.custom[0]")
                (func $start {start}) (start $start)
                (func (export "cabi_realloc") (param i32 i32 i32 i32) (result i32) {realloc} (i32.const 1024))
                (func (export "cabi_post_{name}") (param i32) {post_return})
                (func $decide (export "{name}") (param i32) (result i32) {reason} {decide} (i32.const 0)))"#
        );
        wat::parse_str(module).unwrap()
    }

    pub fn build(&self) -> Vec<u8> {
        let read = |file| std::fs::read_to_string(crate::project(file)).unwrap();
        let interface = read("wit/revert-gate.wit").replace("package rollgate:policy@1.0.0;", "");
        let contract = (read("wit/types.wit") + &interface).replace("1.0.0", self.version.unwrap_or("1.0.0"));
        let mut resolve = wit_parser::Resolve::default();
        resolve.push_str("debug.wit", &read("wit/v2/debug.wit")).unwrap();
        let package = resolve.push_str("contract.wit", &contract.replace(self.contract.0, self.contract.1)).unwrap();
        let world = resolve.select_world(&[package], None).unwrap();
        let mut module = self.core_module();
        wit_component::embed_component_metadata(&mut module, &resolve, world, StringEncoding::UTF8).unwrap();
        ComponentEncoder::default().module(&module).unwrap().encode().unwrap()
    }
}
