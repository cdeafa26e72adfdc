//! What people are shown.

use crate::plugins::{parse, plugin, shipped};
use rollgate_model::{html, simulate};

#[test]
#[ignore = "needs target/plugins: run ./dev test"]
fn two_plugins_stand_side_by_side() {
    let scenario = shipped("revert-gate-stop-after-cutover");
    let page = html(&["refusal-stands-down", "revert-gate"].map(|it| simulate(&plugin(it), &scenario, false).unwrap()));
    let round = page.lines().find(|line| line.contains("5. round")).unwrap().replace("<wbr>", "");
    let [_, buggy, sound] = round.split("<td").collect::<Vec<_>>()[..] else { panic!("{round}") };
    assert!(buggy.contains("Broken: storage_matches_engine"), "{buggy}");
    assert!(sound.contains("watching_revert_phase") && !sound.contains("Broken"), "{sound}");
    assert_eq!(page.matches("<span>engine</span>").count(), 2);
    assert!(["<script", "<link", "src=", "url(", "://"].iter().all(|outside| !page.contains(outside)));
}

#[test]
fn text_from_outside_is_escaped() {
    let odd = "<img>\u{1b}[2J\u{202e}\"\nforged";
    let scenario = serde_json::json!({
        "policy": "rebaseline",
        "description": odd,
        "start": {"nodes": [{"name": odd}]},
        "steps": ["call", format!("{odd} starts")],
    });
    let mut timeline = simulate(&plugin("rebaseline"), &parse(&scenario.to_string()).unwrap(), true).unwrap();
    timeline.label = odd.into();
    let (text, page) = (timeline.to_string(), html(&[timeline]));
    for shown in [&text, &page] {
        assert!(!shown.contains(['\u{1b}', '\u{202e}']) && !shown.contains("\nforged"), "{shown}");
    }
    assert!(text.contains(r"batch: <img>\u{1b}[2J"), "{text}");
    assert!(page.contains("batch: &lt;img&gt;") && !page.contains("<img"), "{page}");
}
