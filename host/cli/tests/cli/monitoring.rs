//! The gauges, and the alerts and the dashboard of deploy/chart against a real Prometheus.

use crate::harness::client::Client;
use crate::harness::*;
use crate::on_call::{STICKS, STOPS, apply, nodes};
use serde_json::{Value, json};
use std::process::Child;

#[test]
fn the_gauges_say_what_is_true_now_and_survive_a_restart() {
    let dir = TestDir::new();
    let count = |server: &Server, state| server.metric(&format!(r#"subjects{{policy="rebaseline",state="{state}"}}"#));
    let since = r#"subject_halted_since_seconds{policy="rebaseline",subject="kernel",state="stopped"}"#;
    let server = dir.serve("");
    assert_eq!(server.get("/metrics").body.matches("rollgate_subjects{").count(), 12, "each begins at 0");
    apply(&server, "kernel", STOPS);
    apply(&server, "runtime", STICKS);
    let stopped_at = humantime::parse_rfc3339(dir.run("rollgate subjects").lines(0)[0]["since"].as_str().unwrap());
    let stopped_at = stopped_at.unwrap().duration_since(std::time::UNIX_EPOCH).unwrap().as_secs() as f64;
    drop(server);

    let server = dir.serve("");
    assert_eq!([count(&server, "stopped"), count(&server, "stuck"), server.metric(since)], [1.0, 1.0, stopped_at]);
    dir.run("rollgate reset rebaseline --subject kernel").exits(0);
    apply(&server, "runtime", "ccww");
    assert_eq!([count(&server, "stopped"), count(&server, "stuck"), count(&server, "working")], [0.0, 0.0, 2.0]);
    assert!(!server.get("/metrics").body.contains("rollgate_subject_halted_since_seconds{"));

    let mut stuck = nodes("dw");
    stuck["settings"] = json!({"max_unavailable": 1});
    for number in 0..=100 {
        server.post(&format!("/v1/step/rebaseline?subject={number}"), json!({"snapshot": stuck})).json(200);
    }
    eventually("all are counted", || count(&server, "stuck") == 101.0);
    let text = server.get("/metrics").body;
    assert_eq!(text.matches("rollgate_subject_halted_since_seconds{").count(), 100);
    assert!(text.contains(r#"since_seconds{policy="rebaseline",subject="100""#), "the latest has a series");
}

fn read(path: &str) -> String {
    std::fs::read_to_string(project(path)).unwrap()
}

#[test]
#[ignore = "needs promtool; run ./dev test"]
fn each_alert_passes_its_test_and_links_to_its_runbook_entry() {
    let deploy = project("deploy");
    let check = "promtool check rules chart/alerts.yaml && promtool test rules alerts.test.yaml";
    TestDir::new().run(&format!("cd '{}' && {check}", deploy.display())).exits(0);

    let (tests, runbook) = (read("deploy/alerts.test.yaml"), read("docs/on-call.md"));
    let rules = read("deploy/chart/alerts.yaml");
    let alerts: Vec<&str> = rules.split("- alert: ").skip(1).collect();
    assert!(!alerts.is_empty());
    for alert in alerts {
        let name = alert.lines().next().unwrap();
        assert!(alert.contains(&format!("/docs/on-call.md#{}\n", name.to_lowercase())), "{name} has no link");
        assert!(runbook.contains(&format!("\n### {name}\n")), "{name} has no runbook entry");
        assert!(tests.contains(name), "{name} has no test");
    }
}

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
    dir.run("rollgate swap $P/saboteur.wasm").exits(0);
    dir.write("plugins/broken.plugin.yaml", "source: [");
    let server = dir.serve("--plugins plugins --no-auto-rollback");
    apply(&server, "a%22%0A%5Cb", STOPS);
    apply(&server, "runtime", STICKS);
    assert_eq!([server.decide(PANICS).status, server.decide(STANDS_DOWN).status], [502, 502]);
    server
}

#[test]
#[ignore = "needs prometheus; run ./dev test"]
fn a_real_prometheus_raises_the_alert_and_answers_every_query_of_the_dashboard() {
    let dir = TestDir::new();
    let server = server_in_trouble(&dir);
    let prometheus = Prometheus::scraping(&dir, &server);
    let stopped = || prometheus.query(r#"ALERTS{alertname="RollgateSubjectStopped", alertstate="firing"}"#);
    eventually("the alert fires", || !stopped().is_empty());
    assert_eq!(column(&stopped(), "/metric/subject"), "a\"\n\\b");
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
