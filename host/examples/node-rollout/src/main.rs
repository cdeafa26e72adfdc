use anyhow::{Context, Result, bail};
use kube::config::{KubeConfigOptions, Kubeconfig};
use kube::{Client, Config};
use rollgate::{Limits, Plugin, Sandbox};
use std::path::PathBuf;

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<()> {
    // An example that changes nodes must not find a cluster by itself, in $KUBECONFIG or elsewhere.
    let arguments: Vec<_> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let [path] = &arguments[..] else { bail!("usage: node-rollout KUBECONFIG") };
    let kubeconfig = Kubeconfig::read_from(path).context("usage: node-rollout KUBECONFIG")?;
    let client = Client::try_from(Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await?)?;

    let plugin = Plugin::builtin(&Sandbox::new(Limits::default())?)?;
    node_rollout::controller::run(client, plugin).await;
    Ok(())
}
