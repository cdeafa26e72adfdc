//! Rollgate and OPA as child processes on loopback.

#[path = "../../cli/tests/cli/harness/client.rs"]
mod client;

use crate::{ROLLGATE, fresh};
use anyhow::{Context, Result, ensure};
use client::Client;
use serde_json::Value;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

pub struct Server {
    child: Child,
    address: String,
    /// Seconds from the start to the first healthy answer.
    pub ready_after: f64,
}

/// One call, prepared so that repeating it costs the client little.
pub struct Call {
    client: Client,
    request: String,
}

impl Server {
    /// Returns its store too.
    pub fn rollgate(journal: bool) -> Result<(Self, String)> {
        let (store, limit) =
            (fresh(&format!("journal-{journal}"))?, if journal { &[][..] } else { &["--journal-limit", "0"] });
        Ok((Self::rollgate_on(&store, limit)?, store))
    }

    pub fn rollgate_on(store: &str, options: &[&str]) -> Result<Self> {
        Self::binary_on(ROLLGATE, store, options)
    }

    pub fn binary_on(binary: &str, store: &str, options: &[&str]) -> Result<Self> {
        Self::start(Command::new(binary).args(["serve", "--store", store]).args(options).arg("--listen"), "/readyz")
    }

    pub fn opa() -> Result<Self> {
        let arguments =
            ["run", "--server", "--skip-version-check", "--log-level=error", "host/bench/peer.rego", "--addr"];
        Self::start(Command::new("opa").args(arguments), "/health")
    }

    fn start(command: &mut Command, probe: &str) -> Result<Self> {
        let address = std::net::TcpListener::bind("127.0.0.1:0")?.local_addr()?.to_string();
        let began = Instant::now();
        let child = command.arg(&address).stderr(Stdio::null()).spawn().with_context(|| format!("{command:?}"))?;
        let mut server = Self { child, address, ready_after: 0.0 };
        let probe = format!("GET {probe}");
        while !Client::connect(&server.address).and_then(|mut it| it.call(&probe, "")).is_ok_and(|it| it.status == 200)
        {
            ensure!(began.elapsed() < Duration::from_secs(30), "{command:?} did not become ready");
            std::thread::sleep(Duration::from_millis(1));
        }
        server.ready_after = began.elapsed().as_secs_f64();
        Ok(server)
    }

    pub fn prepare(&self, path: &str, body: &Value) -> Result<Call> {
        let body = body.to_string();
        Ok(Call {
            client: Client::connect(&self.address)?,
            request: client::head(&format!("POST {path}"), body.len()) + &body,
        })
    }

    /// User and system time of all threads, in ticks of 10 ms.
    pub fn cpu_seconds(&self) -> Result<f64> {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", self.child.id()))?;
        Ok(stat.split(' ').skip(13).take(2).map(str::parse::<f64>).sum::<Result<f64, _>>()? / 100.0)
    }

    /// To storage, as the kernel counts it.
    pub fn bytes_written(&self) -> Result<f64> {
        let counts = std::fs::read_to_string(format!("/proc/{}/io", self.child.id()))?;
        Ok(counts.lines().find_map(|line| line.strip_prefix("write_bytes: ")).context("no write_bytes")?.parse()?)
    }

    pub fn status(&self) -> Result<Value> {
        Ok(Client::connect(&self.address)?.call("GET /v1/status", "")?.json(200))
    }

    pub fn resident_mib(&self) -> Result<f64> {
        memory_mib(self.child.id(), "VmRSS:")
    }

    pub fn dropped_from_journal(&self) -> Result<f64> {
        let metrics = Client::connect(&self.address)?.call("GET /metrics", "")?.body;
        let count = metrics.lines().find_map(|line| line.strip_prefix("rollgate_journal_dropped_total "));
        Ok(count.context("no such metric")?.parse()?)
    }
}

pub fn memory_mib(pid: u32, key: &str) -> Result<f64> {
    let status = std::fs::read_to_string(format!("/proc/{pid}/status"))?;
    let kib = status.lines().find_map(|line| line.strip_prefix(key)).context("the process has ended")?;
    Ok(kib.trim().trim_end_matches(" kB").parse::<f64>()? / 1024.0)
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Call {
    pub fn make(&mut self) -> Result<()> {
        self.client.send(&self.request)?;
        let reply = self.client.receive()?;
        ensure!(reply.status == 200, "{}{:.200}", reply.head, reply.body);
        Ok(())
    }

    pub fn answer(&mut self) -> Result<Value> {
        self.client.send(&self.request)?;
        Ok(self.client.receive()?.json(200))
    }
}
