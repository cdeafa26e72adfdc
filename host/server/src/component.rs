//! Lets a plugin be built with plain `cargo build`, which gives a core module and not a component.

use rollgate::json::{Failure, Kind};
use wit_component::{ComponentEncoder, metadata};

/// Wraps a core module that `wit-bindgen` has described in a component. Anything else is returned
/// as it is, for the sandbox to load or to refuse.
///
/// # Errors
/// With kind `fault`, if such a module does not fit its description, as when it imports WASI.
pub fn from_module(wasm: Vec<u8>) -> Result<Vec<u8>, Failure> {
    // The first part is none for a module with no description, and a component is an error.
    if !matches!(metadata::decode(&wasm), Ok((Some(_), _))) {
        return Ok(wasm);
    }
    let component = ComponentEncoder::default().module(&wasm).and_then(|mut encoder| encoder.encode());
    component.map_err(|error| {
        let advice = "A plugin may import nothing: in Rust, build it with `--target wasm32-unknown-unknown`";
        Failure::new(Kind::Fault, format!("the plugin would not load: {error:#}. {advice}"))
    })
}
