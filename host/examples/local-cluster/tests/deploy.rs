//! The chart in deploy/, rendered by Helm and judged by a real API server.

use anyhow::{Context, Result, ensure};
use local_cluster::Cluster;
use serde_json::{Value, json};
use std::path::Path;
use std::process::Command;

const DEPLOY: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../deploy");

/// The manifest of deploy/example, with these values for the sidecar.
fn render(values: Value) -> Result<String> {
    let folder = tempfile::tempdir()?;
    std::fs::write(folder.path().join("values.json"), json!({"rollgate": values}).to_string())?;
    let script = r#"cp -R "$0"/{chart,example} . && helm dependency update --skip-refresh example >&2 &&
                    helm template fleet example --values values.json"#;
    let output =
        Command::new("bash").args(["-c", script, DEPLOY]).current_dir(&folder).env("HOME", folder.path()).output()?;
    ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    Ok(String::from_utf8(output.stdout)?)
}

/// Stands in for one of the Prometheus Operator's definitions. It has no schema, so only the metadata is checked.
fn definition(kind: &str) -> Value {
    let plural = kind.to_lowercase() + "s";
    let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.monitoring.coreos.com")},
        "spec": {
            "group": "monitoring.coreos.com",
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": schema}],
        },
    })
}

/// Returns the objects as stored.
async fn install(cluster: &Cluster, pod_name: &str, values: Value) -> Result<Vec<Value>> {
    let stored = cluster.apply(&render(values)?).await?;
    // Some rules are checked only on a pod, and no controller runs here to make one.
    let spec = &of_kind(&stored, "Deployment")?["spec"]["template"]["spec"];
    let metadata = json!({"name": pod_name, "namespace": "strict"});
    cluster.apply(&json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}).to_string()).await?;

    // The API server does not look for what a volume names.
    for volume in spec["volumes"].as_array().context("no volumes")? {
        for name in [&volume["configMap"]["name"], &volume["persistentVolumeClaim"]["claimName"]] {
            assert!(name.is_null() || stored.iter().any(|object| object["metadata"]["name"] == *name), "{volume}");
        }
    }
    Ok(stored)
}

fn of_kind<'a>(objects: &'a [Value], kind: &str) -> Result<&'a Value> {
    objects.iter().find(|object| object["kind"] == kind).with_context(|| format!("no {kind}"))
}

#[tokio::test]
#[ignore = "needs helm, etcd and kube-apiserver; run ./dev test"]
async fn the_chart_passes_strict_validation_and_restricted_pod_security() -> Result<()> {
    let cluster = Cluster::start().await?;
    let label = json!({"pod-security.kubernetes.io/enforce": "restricted"});
    let namespace = json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "strict", "labels": label}});
    let account =
        json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default", "namespace": "strict"}});
    for object in [namespace, account, definition("PodMonitor"), definition("PrometheusRule")] {
        cluster.apply(&object.to_string()).await?;
    }

    let stored = install(&cluster, "plain", json!({})).await?;
    let file = |name: &str| std::fs::read_to_string(Path::new(DEPLOY).join("chart").join(name));
    assert_eq!(of_kind(&stored, "PrometheusRule")?["spec"], serde_saphyr::from_str::<Value>(&file("alerts.yaml")?)?);
    let dashboard = file("dashboard.json")?;
    assert!(stored.iter().any(|object| object["data"]["rollgate.json"] == dashboard));
    let pod = &of_kind(&stored, "Deployment")?["spec"]["template"];
    let monitor = &of_kind(&stored, "PodMonitor")?["spec"];
    assert_eq!(monitor["selector"]["matchLabels"], pod["metadata"]["labels"]);
    assert_eq!(monitor["podMetricsEndpoints"][0]["port"], pod["spec"]["initContainers"][0]["ports"][0]["name"]);

    let declaration = "# \"Ours\"\nsource: oci://registry.example.com/rebaseline:v1\n";
    let plugins = json!({
        "files": {"rebaseline.plugin.yaml": declaration},
        "key": "one\ntwo\n",
        "pullSecret": "registry",
        "require": ["rebaseline"],
    });
    let monitoring = json!({"runbook": "https://wiki.example.com/rollgate", "labels": {"release": "metrics"}});
    let values = json!({"store": {"postgresSecret": "database"}, "plugins": plugins, "monitoring": monitoring});
    let stored = install(&cluster, "with-everything", values).await?;
    assert!(of_kind(&stored, "PersistentVolumeClaim").is_err());
    assert!(stored.iter().any(|object| object["data"]["rebaseline.plugin.yaml"] == declaration));
    let first_alert = &of_kind(&stored, "PrometheusRule")?["spec"]["groups"][0]["rules"][0];
    assert_eq!(first_alert["annotations"]["runbook_url"], "https://wiki.example.com/rollgate#rollgatesubjectstopped");

    let misspelt = cluster.apply(&render(json!({}))?.replace("readinessProbe", "readynessProbe")).await;
    let error = misspelt.err().context("an unknown field was accepted")?;
    assert!(error.to_string().contains("readynessProbe"), "{error}");
    let error =
        render(json!({"plugins": {"requires": ["rebaseline"]}})).err().context("an unknown value was accepted")?;
    assert!(error.to_string().contains("requires"), "{error}");
    Ok(())
}
