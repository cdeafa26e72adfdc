use anyhow::{Context, Result, bail};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
use rollgate_core::{Limits, Plugin, Sandbox};
use std::path::PathBuf;

const USAGE: &str = "usage: node-rollout KUBECONFIG [PLUGIN.wasm]";

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    // An example that changes nodes must not find a cluster by itself, in $KUBECONFIG or elsewhere.
    let arguments: Vec<_> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let (kubeconfig, plugin_file) = match &arguments[..] {
        [kubeconfig] => (kubeconfig, None),
        [kubeconfig, plugin_file] => (kubeconfig, Some(plugin_file)),
        _ => bail!(USAGE),
    };
    let kubeconfig = Kubeconfig::read_from(kubeconfig).context(USAGE)?;
    let client = Client::try_from(Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await?)?;

    let sandbox = Sandbox::new(Limits::default())?;
    let plugin = match plugin_file {
        None => Plugin::builtin(&sandbox)?,
        Some(path) => {
            let wasm = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
            Plugin::load(&sandbox, &wasm)?
        }
    };
    node_rollout::controller::run(client, plugin).await;
    Ok(())
}
