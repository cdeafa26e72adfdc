//! The gauges of subjects, and the alerts of deploy/chart.

use crate::harness::*;
use crate::on_call::{STICKS, STOPS, apply, nodes};
use serde_json::json;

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

pub fn read(path: &str) -> String {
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
