use super::client::{Client, Reply};
use super::{TestDir, eventually, window};
use serde_json::Value;
use std::path::PathBuf;
use std::process::{Child, Command};
use std::sync::atomic::{AtomicU32, Ordering};

/// A running sidecar, killed when it is dropped.
pub struct Server {
    child: Child,
    log: PathBuf,
    pub address: String,
}

impl TestDir {
    pub fn serve(&self, options: &str) -> Server {
        self.start(&format!("exec rollgate serve --listen 127.0.0.1:0 {options}"))
    }

    /// Returns once the server listens, whether or not it can decide.
    pub fn serve_unready(&self, options: &str) -> Server {
        self.start_unready(&format!("exec rollgate serve --listen 127.0.0.1:0 {options}"))
    }

    pub fn start(&self, line: &str) -> Server {
        let server = self.start_unready(line);
        // A probe would use up one of the connections that some tests count.
        eventually("the server is ready", || server.log().contains(r#""message":"ready""#));
        server
    }

    fn start_unready(&self, line: &str) -> Server {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let log = self.path(&format!("server-{}.log", COUNT.fetch_add(1, Ordering::Relaxed)));
        let child = self.shell(line).stderr(std::fs::File::create(&log).unwrap()).spawn().unwrap();
        let mut server = Server { child, log, address: String::new() };
        eventually("the server listens", || {
            assert!(server.child.try_wait().unwrap().is_none(), "{}", server.log());
            server.log().lines().any(|line| line.contains("listening") && line.ends_with('}'))
        });
        server.address = server.logged("listening")[0]["address"].as_str().unwrap().into();
        server
    }
}

impl Server {
    pub fn connect(&self) -> Client {
        Client::connect(&self.address).unwrap()
    }

    pub fn get(&self, path: &str) -> Reply {
        self.connect().call(&format!("GET {path}"), "").unwrap()
    }

    /// `path` may be followed by header lines.
    pub fn post(&self, path: &str, body: impl ToString) -> Reply {
        self.connect().call(&format!("POST {path}"), &body.to_string()).unwrap()
    }

    pub fn decide(&self, window_age: u32) -> Reply {
        self.post("/v1/decide/revert-gate", window(window_age))
    }

    #[track_caller]
    pub fn await_active(&self, digest: &str) {
        eventually("the server follows the store", || self.decide(0).json(200)["plugin"] == digest);
    }

    /// The sum of the series that begin so.
    pub fn metric(&self, prefix: &str) -> f64 {
        let text = self.get("/metrics").body;
        let series = text.lines().filter(|line| line.starts_with(&format!("rollgate_{prefix}")));
        series.map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap()).sum()
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(&self.log).unwrap()
    }

    pub fn logged(&self, text: &str) -> Vec<Value> {
        self.log().lines().filter(|line| line.contains(text)).map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn resident_kib(&self) -> u64 {
        memory_kib(self.child.id(), "VmRSS:")
    }

    pub fn peak_kib(&self) -> u64 {
        memory_kib(self.child.id(), "VmHWM:")
    }

    pub fn signal(&self, name: &str) {
        assert!(
            Command::new("bash").arg("-c").arg(format!("kill -{name} {}", self.child.id())).status().unwrap().success()
        );
    }

    /// Stops the process with SIGSTOP. `signal("CONT")` ends it.
    pub fn freeze(&self) {
        self.signal("STOP");
        let threads = || std::fs::read_dir(format!("/proc/{}/task", self.child.id())).unwrap().flatten();
        eventually("every thread has stopped", || {
            threads()
                .all(|thread| std::fs::read_to_string(thread.path().join("stat")).is_ok_and(|it| it.contains(") T ")))
        });
    }

    pub fn stop(mut self) {
        self.signal("TERM");
        assert!(self.child.wait().unwrap().success());
    }
}

pub fn memory_kib(pid: u32, key: &str) -> u64 {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status")).unwrap();
    status.lines().find_map(|line| line.strip_prefix(key)?.trim().trim_end_matches(" kB").parse().ok()).unwrap()
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
