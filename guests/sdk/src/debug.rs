//! Debug lines and panic messages, which leave the sandbox through wit/v2/debug.wit.

use std::fmt::{self, Write};

/// A little more than the host keeps, so that it shows where a text was cut.
const MAX_TEXT_BYTES: usize = 1100;

#[cfg(target_arch = "wasm32")]
mod bindings {
    wit_bindgen::generate!({ path: "../../wit/v2/debug.wit", world: "debug" });
}

/// Prints a line for the plugin's author, with its file and line number. It takes what `println!` takes.
///
/// `rollgate eval` and `rollgate test` show the first 200 lines of a call, and `cargo test` shows them all.
/// Everywhere else a line is dropped, but it still costs the fuel to format its first KiB.
#[macro_export]
macro_rules! debug {
    ($($format:tt)+) => {
        $crate::debug::print(::core::format_args!(
            "{}:{}: {}",
            ::core::file!(),
            ::core::line!(),
            ::core::format_args!($($format)+),
        ))
    };
}

/// What [`debug!`] calls.
pub fn print(line: fmt::Arguments) {
    #[cfg(target_arch = "wasm32")]
    bindings::rollgate::debug::output::print(&beginning_of(line));
    #[cfg(not(target_arch = "wasm32"))]
    eprintln!("{}", beginning_of(line));
}

/// Makes a panic tell the host its file, line and message. The export macros call it.
pub fn report_panics() {
    #[cfg(target_arch = "wasm32")]
    std::panic::set_hook(Box::new(|panic| {
        let (file, line) = panic.location().map_or(("", 0), |place| (place.file(), place.line()));
        let message = panic.payload_as_str().unwrap_or("no message");
        bindings::rollgate::debug::output::panicked(&beginning_of(format_args!("{file}:{line}: {message}")));
    }));
}

/// Stops formatting at the limit, so that printing a whole fleet costs no more than printing a few nodes.
fn beginning_of(text: fmt::Arguments) -> String {
    let mut beginning = Beginning(String::new());
    // An error only says that the text was cut.
    let _ = beginning.write_fmt(text);
    beginning.0
}

struct Beginning(String);

impl Write for Beginning {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let fitting = text.floor_char_boundary(MAX_TEXT_BYTES - self.0.len());
        self.0.push_str(&text[..fitting]);
        if fitting == text.len() { Ok(()) } else { Err(fmt::Error) }
    }
}
