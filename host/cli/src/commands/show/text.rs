//! A story on a terminal: what is wrong and what to do come first, and the history last.

use crate::output::{Output, Style, plain, time};
use rollgate::policy::SubjectState;
use rollgate_server::service::story::{Event, Problem, Story};

/// Of each of these, a terminal gets only so many. The JSON and the page have all.
const MAX_PROBLEMS: usize = 5;
const MAX_COMPARTMENTS: usize = 10;
const MAX_NODES: usize = 20;
const MAX_EVENTS: usize = 20;

/// With `is_of_one_node`, the story's nodes and history are those of one node.
pub fn story(out: Output, story: &Story, is_of_one_node: bool) -> String {
    let mut page = Page { out, lines: vec![headline(out, story)] };
    if is_of_one_node {
        page.node(story);
    }
    for problem in story.problems.iter().take(MAX_PROBLEMS) {
        page.problem(problem);
    }
    page.more(story.problems.len(), MAX_PROBLEMS, "problems");
    page.facts(story);
    page.history(story);
    page.lines.join("\n")
}

fn headline(out: Output, story: &Story) -> String {
    let (subject, position) = (&story.subject, &story.subject.position);
    let style = if position.state >= SubjectState::Stuck { Style::Bad } else { Style::Good };
    let (name, state) = (out.paint(Style::Strong, &subject.subject), out.paint(style, position.state.name()));
    format!("{} {name} is {state} {}", plain(&subject.policy), plain(since(&position.since)))
}

fn since(time: &str) -> String {
    format!("since {} UTC ({})", time::to_the_second(time), time::age(time))
}

fn in_compartment(name: Option<&String>) -> String {
    name.map_or(String::new(), |name| format!("[{name}] "))
}

struct Page {
    out: Output,
    lines: Vec<String>,
}

impl Page {
    fn gap(&mut self) {
        self.lines.push(String::new());
    }

    fn row(&mut self, label: &str, text: impl std::fmt::Display) {
        self.lines.push(format!("  {} {}", self.out.paint(Style::Faint, format!("{label:<9}")), plain(text)));
    }

    fn more(&mut self, all: usize, shown: usize, things: &str) {
        if all > shown {
            self.row("", format!("and {} more {things}, which --json and --html have", all - shown));
        }
    }

    fn node(&mut self, story: &Story) {
        self.gap();
        let Some(node) = story.nodes.first() else { return self.row("node", "The controller no longer lists it.") };
        let since = node.since.as_deref().map_or(String::new(), |time| format!(" {}", since(time)));
        self.row(
            "node",
            format!("{}{} is {}{since}", in_compartment(node.compartment.as_ref()), node.name, node.status),
        );
        self.row("why", &node.why);
    }

    fn problem(&mut self, problem: &Problem) {
        self.gap();
        self.row("cause", in_compartment(problem.compartment.as_ref()) + &problem.cause);
        if !problem.nodes.is_empty() {
            self.row("at fault", problem.nodes[..problem.nodes.len().min(MAX_NODES)].join(", "));
            self.more(problem.nodes.len(), MAX_NODES, "nodes");
        }
        self.row("remedy", &problem.remedy);
        if let Some(command) = &problem.command {
            self.lines.push(format!("{:12}{}", "", self.out.paint(Style::Strong, command)));
        }
    }

    fn facts(&mut self, story: &Story) {
        self.gap();
        for (index, compartment) in story.compartments.iter().take(MAX_COMPARTMENTS).enumerate() {
            let label = if index == 0 { "progress" } else { "" };
            self.row(label, in_compartment(compartment.name.as_ref()) + &compartment.summary);
        }
        self.more(story.compartments.len(), MAX_COMPARTMENTS, "compartments");
        if let Some(plugin) = &story.plugin {
            self.row("plugin", plugin);
        }
        match &story.last_call {
            Some(at) => self.row("last call", format!("{} ago", time::age(at))),
            None => self.row("last call", "The journal has none."),
        }
    }

    fn history(&mut self, story: &Story) {
        if story.history.is_empty() {
            return;
        }
        self.gap();
        let left_out = story.history.len().saturating_sub(MAX_EVENTS);
        if left_out > 0 {
            self.lines
                .push(self.out.paint(Style::Faint, format!("  {left_out} earlier events are in --json and --html")));
        }
        for event in &story.history[left_out..] {
            self.event(event);
        }
    }

    fn event(&mut self, event: &Event) {
        let text = in_compartment(event.compartment.as_ref()) + &event.text;
        let text = if event.kind.is_bad() { self.out.paint(Style::Bad, text) } else { plain(text) };
        self.lines.push(format!("  {}  {text}", self.out.paint(Style::Faint, time::to_the_second(&event.at))));
    }
}
