//! A real kube-apiserver and etcd, on free loopback ports and in a temporary folder.
//! There is no kubelet or scheduler: objects are validated and stored, and nothing runs.

mod process;

pub use process::Process;

use anyhow::{Context, Result, bail, ensure};
use kube::api::{Api, DynamicObject, GroupVersionKind, Patch, PatchParams};
use kube::config::Kubeconfig;
use kube::discovery::{Scope, pinned_kind};
use kube::{Client, Config, ResourceExt};
use serde_json::{Value, json};
use std::fs::{self, File};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use tempfile::TempDir;

const PATIENCE: Duration = Duration::from_secs(120);

/// Dropping it kills the servers, then removes their files.
pub struct Cluster {
    pub client: Client,
    _servers: [Process; 2],
    folder: TempDir,
}

impl Cluster {
    /// Needs `etcd`, `kube-apiserver` and `openssl` on `PATH`.
    pub async fn start() -> Result<Self> {
        let folder = tempfile::tempdir()?;
        let path = folder.path();
        openssl(path, "genrsa -out sa.key 2048")?;
        openssl(path, "rand -hex -out token 16")?;
        let token = fs::read_to_string(path.join("token"))?.trim().to_owned();
        fs::write(path.join("tokens.csv"), format!("{token},admin,admin,system:masters\n"))?;

        let [etcd, peer, port] = free_ports()?;
        let (etcd, peer) = (format!("http://127.0.0.1:{etcd}"), format!("http://127.0.0.1:{peer}"));
        let url = format!("https://127.0.0.1:{port}");
        let etcd_flags = format!(
            "--data-dir=etcd --listen-client-urls={etcd} --advertise-client-urls={etcd} \
             --listen-peer-urls={peer} --initial-advertise-peer-urls={peer} --initial-cluster=default={peer}"
        );
        let api_flags = format!(
            "--etcd-servers={etcd} --bind-address=127.0.0.1 --secure-port={port} --advertise-address=127.0.0.1 \
             --endpoint-reconciler-type=none --cert-dir=certs --token-auth-file=tokens.csv \
             --service-account-key-file=sa.key --service-account-signing-key-file=sa.key --service-account-issuer={url}"
        );
        let mut servers = [spawn(path, "etcd", &etcd_flags)?, spawn(path, "kube-apiserver", &api_flags)?];

        let kubeconfig = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "local", "cluster": {"server": url, "certificate-authority": "certs/apiserver.crt"}}],
            "users": [{"name": "admin", "user": {"token": token}}],
            "contexts": [{"name": "local", "context": {"cluster": "local", "user": "admin"}}],
            "current-context": "local",
        });
        fs::write(path.join("kubeconfig"), kubeconfig.to_string())?;

        let ready = eventually("the API server to be ready", async || {
            if let Some(status) = servers.iter_mut().find_map(Process::ended) {
                bail!("a server ended with {status}");
            }
            Ok(connect(&path.join("kubeconfig")).await.ok())
        });
        let client = ready.await.with_context(|| fs::read_to_string(path.join("log")).unwrap_or_default())?;
        Ok(Self { client, _servers: servers, folder })
    }

    pub fn kubeconfig(&self) -> PathBuf {
        self.folder.path().join("kubeconfig")
    }

    /// As `kubectl apply --server-side --validate=strict`. Returns the objects as stored.
    pub async fn apply(&self, yaml: &str) -> Result<Vec<Value>> {
        let mut stored = Vec::new();
        for object in serde_saphyr::from_multiple::<Value>(yaml)? {
            let typed: DynamicObject = serde_json::from_value(object.clone())?;
            let kind = GroupVersionKind::try_from(typed.types.as_ref().context("an object has no kind")?)?;
            // A new custom resource takes a moment to be served.
            let found = eventually(&kind.kind, async || Ok(pinned_kind(&self.client, &kind).await.ok()));
            let (resource, capabilities) = found.await?;
            let api: Api<DynamicObject> = match capabilities.scope {
                Scope::Cluster => Api::all_with(self.client.clone(), &resource),
                Scope::Namespaced => {
                    Api::namespaced_with(self.client.clone(), &typed.namespace().unwrap_or("default".into()), &resource)
                }
            };
            let strict = PatchParams::apply("local-cluster").validation_strict();
            stored.push(serde_json::to_value(api.patch(&typed.name_any(), &strict, &Patch::Apply(object)).await?)?);
        }
        Ok(stored)
    }
}

/// Polls until `check` gives a value or an error, or two minutes have passed.
pub async fn eventually<T>(what: &str, mut check: impl AsyncFnMut() -> Result<Option<T>>) -> Result<T> {
    let began = Instant::now();
    loop {
        if let Some(value) = check().await? {
            return Ok(value);
        }
        ensure!(began.elapsed() < PATIENCE, "gave up waiting for {what}");
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
}

async fn connect(kubeconfig: &Path) -> Result<Client> {
    let mut config = Config::from_custom_kubeconfig(Kubeconfig::read_from(kubeconfig)?, &Default::default()).await?;
    config.proxy_url = None;
    let client = Client::try_from(config)?;
    client.request_text(kube::core::Request::new("").get("readyz", &Default::default())?).await?;
    Ok(client)
}

/// All are held at once, so that they differ.
fn free_ports() -> Result<[u16; 3]> {
    let bind = || TcpListener::bind("127.0.0.1:0");
    let [a, b, c] = [bind()?, bind()?, bind()?];
    Ok([a.local_addr()?.port(), b.local_addr()?.port(), c.local_addr()?.port()])
}

fn spawn(folder: &Path, program: &str, flags: &str) -> Result<Process> {
    let log = File::options().create(true).append(true).open(folder.join("log"))?;
    let mut command = Command::new(program);
    Process::spawn(command.args(flags.split_whitespace()).current_dir(folder).stdout(log.try_clone()?).stderr(log))
}

fn openssl(folder: &Path, flags: &str) -> Result<()> {
    let status = spawn(folder, "openssl", flags)?.wait()?;
    ensure!(status.success(), "`openssl {flags}` ended with {status}");
    Ok(())
}
