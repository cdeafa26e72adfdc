//! A story as one page that needs no script and no other file. All text in it is escaped.

use super::chart;
use crate::output::time::to_the_second;
use rollgate::policy::SubjectState;
use rollgate_model::markup;
use rollgate_server::service::story::{Compartment, Event, Node, Problem, Story};
use std::collections::BTreeMap;

const STYLE: &str = include_str!("story.css");
/// Longer lists of names are folded away. A browser's search still finds what is in them.
const MAX_UNFOLDED_NAMES: usize = 12;
const MAX_UNFOLDED_EVENTS: usize = 30;
/// Beyond so many nodes, their squares are small.
const MAX_LARGE_SQUARES: usize = 300;

pub fn page(story: &Story) -> String {
    let problems: String = story.problems.iter().map(problem).collect();
    let compartments: String = story.compartments.iter().map(|part| compartment(part, &story.nodes)).collect();
    let body = format!(
        "{}\n{problems}<h2>Over time</h2>\n{}\n<h2>Now</h2>\n{compartments}<h2>History</h2>\n{}",
        standing(story),
        chart::over_time(story),
        history(story)
    );
    rollgate_model::page(&format!("{} {}", story.subject.policy, story.subject.subject), STYLE, &body)
}

fn time(time: &str) -> String {
    markup(&to_the_second(time))
}

fn tag(compartment: Option<&String>) -> String {
    compartment.map_or(String::new(), |name| format!("<small>{}</small> ", markup(name)))
}

fn standing(story: &Story) -> String {
    let position = &story.subject.position;
    let class = if position.state >= SubjectState::Stuck { "broken" } else { "settled" };
    let mut line = format!("<b class=\"{class}\">{}</b> since {} UTC.", position.state.name(), time(&position.since));
    if let (Some(at), Some(plugin)) = (&story.last_call, &story.plugin) {
        line += &format!(" Last decided at {} by {}.", time(at), markup(&plugin.to_string()));
    }
    format!("<p class=\"standing\">{line}</p>")
}

fn names(names: &[impl AsRef<str>]) -> String {
    let joined = |names: &[_]| names.iter().map(|name| markup(AsRef::as_ref(name))).collect::<Vec<_>>().join(", ");
    if names.len() <= MAX_UNFOLDED_NAMES {
        return joined(names);
    }
    let (first, rest) = names.split_at(3);
    format!("<details><summary>{} and {} more</summary>{}</details>", joined(first), rest.len(), joined(rest))
}

fn problem(problem: &Problem) -> String {
    let mut rows = format!("<dt>Cause</dt><dd>{}{}</dd>", tag(problem.compartment.as_ref()), markup(&problem.cause));
    if !problem.nodes.is_empty() {
        rows += &format!("<dt>At fault</dt><dd>{}</dd>", names(&problem.nodes));
    }
    let command = problem.command.as_ref().map_or(String::new(), |command| format!("<pre>{}</pre>", markup(command)));
    format!("<dl class=\"problem\">{rows}<dt>Remedy</dt><dd>{}{command}</dd></dl>\n", markup(&problem.remedy))
}

/// The class that gives a status its colour. They sort from the most worrying to the least.
fn colour(status: &str) -> (u8, &'static str) {
    match status {
        "erroring" | "failed" | "failed_preparing" => (0, "failed"),
        "blocked" | "paused" | "disabled" | "missing" => (1, "held"),
        "waiting" | "unknown" | "leaving" | "retired" => (3, "idle"),
        "complete" | "completed" | "admitted" | "serving" => (4, "complete"),
        _ => (2, "at-work"),
    }
}

/// A square for each node, and a row for all the nodes that are alike.
fn compartment(compartment: &Compartment, all_nodes: &[Node]) -> String {
    let nodes: Vec<&Node> = all_nodes.iter().filter(|node| node.compartment == compartment.name).collect();
    let mut squares = String::new();
    let mut alike: BTreeMap<_, Vec<&str>> = BTreeMap::new();
    for Node { name, status, why, .. } in &nodes {
        squares += &format!("<i class=\"{}\" title=\"{}: {}\"></i>", colour(status).1, markup(name), markup(status));
        alike.entry((colour(status), status, why)).or_default().push(name);
    }
    let mut rows = String::new();
    for (((_, class), status, why), group) in alike {
        let (count, status, why, names) = (group.len(), markup(status), markup(why), names(&group));
        rows +=
            &format!("<tr><th><i class=\"{class}\"></i> {count} {status}</th><td>{why}</td><td>{names}</td></tr>\n");
    }
    format!(
        "<p>{}{} <span class=\"dim\">as of {}</span></p>\n<div class=\"squares {}\">{squares}</div>\n\
         <table class=\"nodes\">\n{rows}</table>\n",
        tag(compartment.name.as_ref()),
        markup(&compartment.summary),
        time(&compartment.seen_at),
        if nodes.len() > MAX_LARGE_SQUARES { "small" } else { "large" },
    )
}

fn history(story: &Story) -> String {
    let (earlier, latest) = story.history.split_at(story.history.len().saturating_sub(MAX_UNFOLDED_EVENTS));
    let mut html = String::new();
    if story.history_is_cut {
        html += "<p class=\"dim\">The journal goes further back: see <code>rollgate log</code>.</p>\n";
    }
    if !earlier.is_empty() {
        html += &format!("<details><summary>{} earlier events</summary>{}</details>\n", earlier.len(), events(earlier));
    }
    html + &events(latest)
}

fn events(events: &[Event]) -> String {
    let row = |event: &Event| {
        let class = if event.kind.is_bad() { " class=\"bad\"" } else { "" };
        let (at, compartment, text) = (time(&event.at), tag(event.compartment.as_ref()), markup(&event.text));
        format!("<tr{class}><th>{at}</th><td>{compartment}{text}</td></tr>\n")
    };
    format!("<table>\n{}</table>", events.iter().map(row).collect::<String>())
}
