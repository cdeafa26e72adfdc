//! A real registry on loopback, filled by the real `oras` and `cosign`.

use super::{TestDir, eventually, project};
use std::process::Child;

/// Without the first two, cosign calls public services.
const OFFLINE: &str = "--use-signing-config=false --tlog-upload=false --yes";
pub const BUNDLE_FORMAT: &str = "";
pub const EARLIER_FORMAT: &str = "--new-bundle-format=false";

/// A registry, or a front to one. It is killed when it is dropped.
pub struct Registry {
    process: Child,
    pub host: String,
}

impl TestDir {
    pub fn registry(&self) -> Registry {
        self.listener("crane registry serve --address 127.0.0.1:0", "registry.log")
    }

    /// See front.py. [`set_front`](Self::set_front) says what it does, and front.log has its requests.
    pub fn front(&self, registry: &Registry) -> Registry {
        self.set_front("");
        let script = project("host/cli/tests/cli/harness/front.py");
        self.listener(&format!("python3 '{}' {}", script.display(), registry.host), "front.log")
    }

    pub fn set_front(&self, mode: &str) {
        self.write("front.new", mode);
        std::fs::rename(self.path("front.new"), self.path("front.mode")).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    fn listener(&self, line: &str, log: &str) -> Registry {
        self.write(log, "");
        let process = self.shell(&format!("exec {line} 2>>{log}")).spawn().unwrap();
        let mut registry = Registry { process, host: String::new() };
        eventually("the registry listens", || {
            let log = self.read(log);
            assert!(registry.process.try_wait().unwrap().is_none(), "{log}");
            let port = log.split_once("serving on port ").and_then(|(_, rest)| rest.split_once('\n'));
            port.map(|(port, _)| registry.host = format!("127.0.0.1:{port}")).is_some()
        });
        registry
    }

    /// Writes NAME.key and NAME.pub.
    pub fn make_key(&self, name: &str) {
        self.run(&format!("COSIGN_PASSWORD= cosign generate-key-pair --output-key-prefix {name}")).exits(0);
    }

    pub fn cosign(&self, command: &str, key: &str, arguments: &str) {
        self.run(&format!("COSIGN_PASSWORD= cosign {command} {OFFLINE} --key {key}.key {arguments}")).exits(0);
    }

    pub fn sign_file(&self, key: &str, format: &str, file: &str) {
        self.cosign("sign-blob", key, &format!("{format} --bundle {file}.sigstore.json {file}"));
    }

    /// Pushes `files` as `policy:TAG`, and returns the manifest's digest.
    pub fn push(&self, registry: &Registry, tag: &str, files: &str) -> String {
        let pushed = self.run(&format!("oras push --plain-http {}/policy:{tag} {files}", registry.host)).exits(0);
        pushed.out.split_once("Digest: ").unwrap().1.trim().into()
    }

    pub fn sign(&self, registry: &Registry, key: &str, format: &str, manifest: &str) {
        self.cosign("sign", key, &format!("{format} {}/policy@{manifest}", registry.host));
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
