//! Standard output: text for people on a terminal, else one JSON object a line.

pub mod render;
pub mod time;

use rollgate::json::{Failure, Kind};
use serde::Serialize;
use std::fmt::Display;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
    terminal: bool,
    colour: bool,
}

#[derive(Clone, Copy)]
pub enum Style {
    Strong = 1,
    Faint = 2,
    Bad = 31,
    Good = 32,
}

impl Output {
    pub fn new(json: bool) -> Self {
        let terminal = io::stdout().is_terminal();
        let colour = terminal && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty());
        Self { json: json || !terminal, terminal, colour }
    }

    /// Anything in it that came from a user or a plugin must have been through [`plain`].
    pub fn text(&self, text: impl Display) -> io::Result<()> {
        writeln!(io::stdout(), "{text}")
    }

    pub fn json_line(&self, json: &[u8]) -> io::Result<()> {
        if self.terminal {
            return self.text(rollgate_model::printable_json(&String::from_utf8_lossy(json)));
        }
        let mut out = io::stdout().lock();
        out.write_all(json)?;
        out.write_all(b"\n")
    }

    /// `data` for programs, or `text` for people.
    pub fn either(&self, data: &impl Serialize, text: impl FnOnce() -> String) -> io::Result<()> {
        if self.json { self.json_line(&serde_json::to_vec(data)?) } else { self.text(text()) }
    }

    /// A value that has no form for people but indented JSON.
    pub fn value(&self, value: &serde_json::Value) -> io::Result<()> {
        self.either(value, || format!("{value:#}").lines().map(plain).collect::<Vec<_>>().join("\n"))
    }

    pub fn paint(&self, style: Style, text: impl Display) -> String {
        let text = plain(text);
        if self.colour { format!("\x1b[{}m{text}\x1b[0m", style as u8) } else { text }
    }
}

/// Text that cannot move the cursor, forge a line or turn the reading direction.
pub fn plain(text: impl Display) -> String {
    rollgate_model::printable(&text.to_string())
}

/// For the operator, on standard error.
pub fn note(text: impl Display) {
    let _ = writeln!(io::stderr(), "rollgate: {}", plain(text));
}

/// For a plugin's author, on standard error.
pub fn debug_line(text: &str) {
    let _ = writeln!(io::stderr(), "debug: {}", plain(text));
}

/// The exit code for bad usage or input.
pub const USAGE: u8 = 2;

/// For a command that checks something. Exit 1 means that the check ran and found something.
pub fn check_exit_code(passed: bool) -> ExitCode {
    ExitCode::from(u8::from(!passed))
}

/// Tells a script who has to respond.
pub fn exit_code(failure: &Failure) -> ExitCode {
    ExitCode::from(match failure.kind {
        Kind::Fault => 3,
        Kind::Forbidden => 4,
        Kind::Conflict | Kind::Unavailable => 5,
        _ => USAGE,
    })
}
