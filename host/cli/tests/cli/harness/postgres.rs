//! A real PostgreSQL server on loopback, with a password and TLS.

use std::os::unix::fs::MetadataExt;
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

pub const PASSWORD: &str = "s3cret-Passw0rd";

pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

pub struct Postgres {
    pub folder: tempfile::TempDir,
    pub port: u16,
    server: Option<Child>,
}

impl Postgres {
    pub fn new() -> Self {
        let mut postgres = Self { folder: tempfile::tempdir().unwrap(), port: free_port(), server: None };
        let setup = format!(
            "echo {PASSWORD} >password && initdb -D data -U rollgate --pwfile password -A scram-sha-256 -E UTF8 --no-locale -N &&
             echo ssl=on >>data/postgresql.conf &&
             key='-newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes' &&
             openssl req -x509 $key -subj /CN=stranger -keyout stranger.key -out stranger.crt &&
             openssl req -x509 $key -subj /CN=ca -keyout ca.key -out ca.crt &&
             openssl req -x509 $key -subj /CN=db -CA ca.crt -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 \
                 -addext basicConstraints=CA:FALSE -keyout data/server.key -out data/server.crt"
        );
        postgres.run(&setup);
        postgres.start();
        postgres
    }

    /// Runs a line of shell in the server's folder, as the server's user, and returns its output.
    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        let output = self.shell(line).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap()
    }

    /// PostgreSQL refuses to run as root.
    fn shell(&self, line: &str) -> Command {
        const NOBODY: u32 = 65534;
        let (folder, mut command) = (self.folder.path(), Command::new("bash"));
        command.args(["-c", line]).current_dir(folder).stdin(Stdio::null());
        if [0, NOBODY].contains(&folder.metadata().unwrap().uid()) {
            std::os::unix::fs::chown(folder, Some(NOBODY), Some(NOBODY)).unwrap();
            command.uid(NOBODY).gid(NOBODY);
        }
        command
    }

    pub fn url(&self) -> String {
        format!("postgres://rollgate:{PASSWORD}@127.0.0.1:{}/postgres", self.port)
    }

    pub fn start(&mut self) {
        let log = self.folder.path().join("log");
        let _ = std::fs::remove_file(&log);
        let line = format!("exec postgres -D data -h 127.0.0.1 -p {} -k $PWD 2>log", self.port);
        self.server = Some(self.shell(&line).spawn().unwrap());
        let (began, read) = (Instant::now(), || std::fs::read_to_string(&log).unwrap_or_default());
        while !read().contains("ready to accept connections") {
            assert!(began.elapsed() < Duration::from_secs(60), "{}", read());
            std::thread::sleep(Duration::from_millis(20));
        }
    }

    /// At once, as in a crash.
    pub fn stop(&mut self) {
        if let Some(mut server) = self.server.take() {
            self.shell(&format!("kill -QUIT {}", server.id())).status().unwrap();
            server.wait().unwrap();
        }
    }
}

impl Drop for Postgres {
    fn drop(&mut self) {
        self.stop();
    }
}
