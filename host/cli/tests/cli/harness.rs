pub mod client;
pub mod pgbouncer;
pub mod postgres;
pub mod registry;
mod server;

pub use server::{Server, memory_kib};

use serde_json::{Value, json};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

pub const BINARY: &str = env!("CARGO_BIN_EXE_rollgate");

// Window ages at which guests/testing/saboteur.rs misbehaves.
pub const PANICS: u32 = 666_001;
pub const SPINS: u32 = 666_002;
pub const STANDS_DOWN: u32 = 666_003;
pub const DISAGREES: u32 = 666_004;
pub const FORGES_TEXT: u32 = 666_005;
pub const OUTLASTS_DEADLINE: u32 = 666_006;
pub const REFUSES_SETTINGS: u32 = 666_007;
pub const NEW_REASONS: u32 = 667_000;

/// A folder to run commands in, so the default store is its own.
pub struct TestDir(tempfile::TempDir);

pub struct Ran {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl TestDir {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), content).unwrap();
    }

    /// A line of shell in which `rollgate` is the binary, `$P` the built plugins and `$F` the fixtures.
    pub fn shell(&self, line: &str) -> Command {
        let path = format!("{}:{}", Path::new(BINARY).parent().unwrap().display(), std::env::var("PATH").unwrap());
        let mut command = Command::new("bash");
        command.args(["-c", line]).current_dir(self.0.path()).env("PATH", path).env_remove("ROLLGATE_STORE");
        // On a busy machine, a sound plugin can miss the default deadline.
        command.env("ROLLGATE_DEADLINE", "2m");
        // Never the credentials of whoever runs the tests.
        command.env("DOCKER_CONFIG", self.path("docker"));
        command.env("P", project("target/plugins")).env("F", project("fixtures"));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub fn feed(&self, line: &str, input: impl ToString) -> Ran {
        let mut child = self.shell(line).spawn().unwrap();
        let (mut stdin, input) = (child.stdin.take().unwrap(), input.to_string());
        std::thread::spawn(move || stdin.write_all(input.as_bytes()));
        let output = child.wait_with_output().unwrap();
        let [out, err] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ran { code: output.status.code().unwrap_or(-1), out, err }
    }

    pub fn run(&self, line: &str) -> Ran {
        self.feed(line, "")
    }

    /// As a person sees it, without the colours.
    pub fn on_terminal(&self, line: &str) -> String {
        self.run(&format!("NO_COLOR=1 script -qec '{line}' /dev/null")).out.replace("\r\n", "\n")
    }

    /// Puts a copy of a built plugin here, with a digest of its own.
    pub fn variant(&self, plugin: &str, tag: u8, name: &str) -> String {
        let custom_section = [0, 3, 1, b'v', tag];
        let wasm = [&built(plugin)[..], &custom_section].concat();
        self.write(name, &wasm);
        rollgate::digest(&wasm)
    }

    /// The default store, behind Rollgate's back.
    pub fn sqlite(&self) -> rusqlite::Connection {
        rusqlite::Connection::open(self.path("rollgate.db")).unwrap()
    }

    /// Of revert-gate.
    pub fn status(&self) -> Value {
        self.run("rollgate status").json(0)["policies"][2].clone()
    }
}

impl Ran {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "{:.2000}{}", self.out, self.err);
        self
    }

    #[track_caller]
    pub fn lines(self, code: i32) -> Vec<Value> {
        self.exits(code).out.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    #[track_caller]
    pub fn json(self, code: i32) -> Value {
        let [line] = self.lines(code).try_into().unwrap();
        line
    }

    #[track_caller]
    pub fn says(self, code: i32, text: &str) -> Self {
        assert!(self.out.contains(text) || self.err.contains(text), "no {text:?} in {}{}", self.out, self.err);
        self.exits(code)
    }
}

pub fn project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

pub fn built(plugin: &str) -> Vec<u8> {
    std::fs::read(project(&format!("target/plugins/{plugin}.wasm"))).expect("run ./dev guests")
}

pub fn builtin_digest() -> String {
    rollgate::digest(<rollgate::revert_gate::RevertGate as rollgate::Policy>::BUILTIN)
}

/// A revert window of this age, with no request.
pub fn window(age: u32) -> Value {
    json!({
        "state": "revert_window", "engine": "revert_window", "window": {"age_seconds": age},
        "drive": {"mode": "grouped", "claim": "fresh", "scope": "whole_apply"},
    })
}

/// Waiting nodes, all of which may start at once.
pub fn fleet(nodes: usize) -> String {
    let member = |i: usize| {
        format!(r#"{{"name":"ip-10-{}-{}-{}.ec2.internal","status":"waiting"}}"#, i >> 16, (i >> 8) & 255, i & 255)
    };
    format!(r#"{{"members":[{}],"budget":{{"percent":100}}}}"#, (0..nodes).map(member).collect::<Vec<_>>().join(","))
}

/// The values at a JSON pointer, joined by spaces.
pub fn column(lines: &[Value], pointer: &str) -> String {
    let cells = lines.iter().map(|line| line.pointer(pointer).unwrap_or(&Value::Null));
    cells.map(|cell| cell.as_str().map_or(cell.to_string(), String::from)).collect::<Vec<_>>().join(" ")
}

#[track_caller]
pub fn eventually(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(began.elapsed() < Duration::from_secs(120), "never happened: {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}
