use serde_json::{Value, json};

pub fn cancel_in_window() -> Value {
    json!({
        "state": "revert_window", "tasks": ["revert_window"], "engine": "revert_window",
        "drive": {"mode": "grouped", "claim": "fresh", "scope": "whole_apply"},
        "window": {"age_seconds": 60}, "requests": [{"action": "cancel"}], "settings": {},
    })
}

pub fn cutover_in_window() -> Value {
    json!({
        "now": "2026-01-01T23:00:00Z", "state": "waiting_for_cutover", "engine": "waiting_for_cutover",
        "drive": {"mode": "grouped", "claim": "fresh", "scope": "whole_apply"}, "requests": [{"action": "cutover"}],
    })
}

fn name(i: usize) -> String {
    format!("ip-10-{}-{}-{}.ec2.internal", i >> 16, (i >> 8) & 255, i & 255)
}

/// Half complete, 1% just completed, the rest waiting, with a budget of 1%.
pub fn fleet(nodes: usize) -> Value {
    let batch = nodes / 2..nodes / 2 + nodes / 100;
    let mut snapshot = observed(nodes, 51);
    for (i, member) in snapshot["members"].as_array_mut().into_iter().flatten().enumerate() {
        member["previous"] = if batch.contains(&i) { "in_progress".into() } else { member["status"].clone() };
    }
    snapshot["state"] = json!({
        "batch": batch.clone().map(|i| json!({"name": name(i), "mark": "pending"})).collect::<Value>(),
        "baseline": {"members": nodes, "completed": batch.start, "failed": 0},
        "batches": 50, "last_size": batch.len(), "consecutive_failures": 0, "stopped": false,
    });
    snapshot
}

/// The same with five labels on each node, from 200 distinct sets. They are sorted, as Go writes a map.
pub fn labelled_fleet(nodes: usize) -> Value {
    let mut snapshot = fleet(nodes);
    for (i, member) in snapshot["members"].as_array_mut().into_iter().flatten().enumerate() {
        let set = i % 200;
        member["labels"] = json!({
            "kubernetes.io/arch": "amd64",
            "node.kubernetes.io/instance-type": format!("m7i.{}xlarge", 2 << (set % 4)),
            "pool": format!("workers-{}", set % 5),
            "rack": format!("rack-{set}"),
            "topology.kubernetes.io/zone": format!("us-east-1{}", ["a", "b", "c"][set % 3]),
        });
    }
    snapshot
}

/// As [`fleet`], with the labels and ages that the zone example reads: 3 zones, 200 racks, and a soak that is over.
pub fn zoned_fleet(nodes: usize) -> Value {
    let mut snapshot = fleet(nodes);
    for (i, member) in snapshot["members"].as_array_mut().into_iter().flatten().enumerate() {
        let (rack, zone) = (i % 200, ["a", "b", "c"][i % 200 % 3]);
        member["labels"] = json!({"rack": format!("rack-{rack}"), "zone": zone});
        member["age_seconds"] = 3600.into();
    }
    snapshot
}

/// The body of an `apply` with this much of the fleet complete.
pub fn observed(nodes: usize, percent: usize) -> Value {
    let member = |i| json!({"name": name(i), "status": if i < nodes * percent / 100 { "complete" } else { "waiting" }});
    json!({"members": (0..nodes).map(member).collect::<Value>(), "budget": {"percent": 1}, "settings": {}})
}
