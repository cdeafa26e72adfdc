//! The alerts and the dashboard of deploy/chart, against a real Prometheus that scrapes a real server.

use crate::harness::client::Client;
use crate::harness::*;
use crate::monitoring::read;
use crate::on_call::{STICKS, STOPS, apply, revert_with};
use serde_json::{Value, json};
use std::process::Child;

/// Killed when it is dropped.
struct Prometheus {
    child: Child,
    address: String,
}

impl Prometheus {
    fn scraping(dir: &TestDir, server: &Server) -> Self {
        let target = json!({"job_name": "fleet", "static_configs": [{"targets": [server.address]}]});
        let config = json!({
            "global": {"scrape_interval": "500ms", "evaluation_interval": "500ms"},
            "rule_files": [project("deploy/chart/alerts.yaml")],
            "scrape_configs": [target],
        });
        dir.write("prometheus.yaml", config.to_string());
        let flags = "--config.file prometheus.yaml --storage.tsdb.path data --web.listen-address 127.0.0.1:0";
        let child = dir.shell(&format!("exec prometheus {flags} --log.format json 2>log")).spawn().unwrap();
        let mut prometheus = Self { child, address: String::new() };
        let log = || std::fs::read_to_string(dir.path("log")).unwrap_or_default();
        eventually("Prometheus is ready", || {
            assert!(prometheus.child.try_wait().unwrap().is_none(), "{}", log());
            log().contains("Server is ready") && log().contains("Listening on")
        });
        let listening: Value =
            serde_json::from_str(log().lines().find(|line| line.contains("Listening on")).unwrap()).unwrap();
        prometheus.address = listening["address"].as_str().unwrap().into();
        prometheus
    }

    /// The series of an instant query.
    fn query(&self, query: &str) -> Vec<Value> {
        let encoded: String = query.bytes().map(|byte| format!("%{byte:02X}")).collect();
        let reply = Client::connect(&self.address).unwrap().call(&format!("GET /api/v1/query?query={encoded}"), "");
        reply.unwrap().json(200)["data"]["result"].as_array().unwrap().clone()
    }
}

impl Drop for Prometheus {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Gives every metric that an alert or a panel reads at least one series.
fn server_in_trouble(dir: &TestDir) -> Server {
    dir.run("rollgate swap $P/saboteur.wasm --rules $P/saboteur-rules.wasm").exits(0);
    dir.write("plugins/broken.plugin.yaml", "source: [");
    let server = dir.serve("--plugins plugins --no-auto-rollback");
    apply(&server, "a%22%0A%5Cb", STOPS);
    apply(&server, "runtime", STICKS);
    assert_eq!([server.decide(PANICS).status, server.decide(STANDS_DOWN).status], [502, 502]);
    server.post("/v1/decide/revert-gate", revert_with("forbid")).json(502);
    server
}

#[test]
#[ignore = "needs prometheus and target/plugins; run ./dev test"]
fn a_real_prometheus_raises_the_alert_and_answers_every_query_of_the_dashboard() {
    let dir = TestDir::new();
    let server = server_in_trouble(&dir);
    let prometheus = Prometheus::scraping(&dir, &server);
    let stopped = || prometheus.query(r#"ALERTS{alertname="RollgateSubjectStopped", alertstate="firing"}"#);
    eventually("the alert fires", || !stopped().is_empty());
    assert_eq!(column(&stopped(), "/metric/subject"), "a\"\n\\b");
    let refusals = r#"ALERTS{alertname=~"Rollgate(GuardRefuses|TeamRulesRefuse)", alertstate="firing"}"#;
    eventually("both refusals fire", || prometheus.query(&format!("count by (alertname) ({refusals})")).len() == 2);
    eventually("there are two scrapes", || !prometheus.query("rate(rollgate_errors_total[1m]) >= 0").is_empty());

    let rules = read("deploy/chart/alerts.yaml");
    let words = rules.split(|character: char| !character.is_ascii_alphanumeric() && character != '_');
    for metric in words.filter(|word| word.starts_with("rollgate_")) {
        assert!(!prometheus.query(&format!("count({metric})")).is_empty(), "an alert reads {metric}");
    }

    let dashboard: Value = serde_json::from_str(&read("deploy/chart/dashboard.json")).unwrap();
    let mut answers = serde_json::Map::new();
    for panel in dashboard["panels"].as_array().unwrap() {
        for target in panel["targets"].as_array().unwrap() {
            let query = target["expr"].as_str().unwrap().replace("$job", "fleet");
            let series = prometheus.query(&query.replace("$__rate_interval", "1m").replace("$__range", "6h"));
            assert!(!series.is_empty(), "nothing for {query}");
            for placeholder in target["legendFormat"].as_str().unwrap_or_default().split("{{").skip(1) {
                let (label, _) = placeholder.split_once("}}").unwrap();
                assert!(series.iter().any(|one| one["metric"][label].is_string()), "no {label} in {query}");
            }
            answers.insert(panel["title"].as_str().unwrap().into(), series.into());
        }
    }
    let value_of = |title: &str| answers[title][0]["value"][1].as_str().unwrap();
    assert_eq!(["Stopped", "Stuck", "Servers with no store"].map(value_of), ["1", "1", "0"]);

    let jobs = dashboard["templating"]["list"][1]["query"].as_str().unwrap();
    let metric = jobs.strip_prefix("label_values(").unwrap().strip_suffix(", job)").unwrap();
    assert_eq!(column(&prometheus.query(metric), "/metric/job"), "fleet");
}
