//! The manifest in deploy/, judged by a real API server.

use anyhow::{Context, Result};
use local_cluster::Cluster;
use serde_json::json;

const MANIFEST: &str = include_str!("../../../../deploy/sidecar.yaml");

#[tokio::test]
#[ignore = "needs etcd and kube-apiserver; run ./dev test"]
async fn the_sidecar_manifest_passes_strict_validation_and_restricted_pod_security() -> Result<()> {
    let cluster = Cluster::start().await?;
    let stored = cluster.apply(MANIFEST).await?;
    let deployment = stored.iter().find(|object| object["kind"] == "Deployment").context("no Deployment")?;

    // Some rules are checked only on a pod, and no controller runs here to make one.
    let label = json!({"pod-security.kubernetes.io/enforce": "restricted"});
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "strict", "labels": label}});
    let metadata = |name| json!({"name": name, "namespace": "strict"});
    let account = json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata("default")});
    let spec = &deployment["spec"]["template"]["spec"];
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata("controller"), "spec": spec});
    for object in [namespace, account, pod] {
        cluster.apply(&object.to_string()).await?;
    }

    let misspelt = cluster.apply(&MANIFEST.replace("readinessProbe", "readynessProbe")).await;
    let error = misspelt.err().context("an unknown field was accepted")?;
    assert!(error.to_string().contains("readynessProbe"), "{error}");
    Ok(())
}
