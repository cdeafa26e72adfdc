//! A story over time, as SVG: a rollout's nodes as stacked areas, and below them a mark for each event.

use crate::output::time;
use rollgate_model::markup;
use rollgate_server::service::story::{Counts, Event, EventKind, Story};
use std::collections::HashMap;
use std::time::{Duration, SystemTime};

const LEFT: f64 = 50.0;
/// The last event stands here. The areas go on a little, so that the state after it can be seen.
const LAST_EVENT: f64 = 960.0;
const RIGHT: f64 = 990.0;
const TOP: f64 = 10.0;
const AREA_HEIGHT: f64 = 200.0;

/// Places times on the horizontal axis.
struct Axis {
    start: SystemTime,
    span: Duration,
}

impl Axis {
    fn x(&self, at: &str) -> f64 {
        let elapsed = time::parse(at).duration_since(self.start).unwrap_or_default();
        LEFT + (LAST_EVENT - LEFT) * elapsed.div_duration_f64(self.span).min(1.0)
    }
}

pub fn over_time(story: &Story) -> String {
    let (Some(first), Some(last)) = (story.history.first(), story.history.last()) else {
        return "<p class=\"dim\">The journal has no turning point of this subject.</p>".into();
    };
    let start = time::parse(&first.at);
    let span = time::parse(&last.at).duration_since(start).unwrap_or_default().max(Duration::from_millis(1));
    let axis = Axis { start, span };

    let totals = totals(story, &axis);
    let (areas, legend, marks_at) =
        if totals.is_empty() { (String::new(), "", TOP) } else { (areas(&totals), LEGEND, TOP + AREA_HEIGHT + 8.0) };
    // Bad news is drawn last, so that nothing covers it.
    let mut events: Vec<&Event> = story.history.iter().collect();
    events.sort_by_key(|event| event.kind.is_bad());
    let marks: String = events.into_iter().map(|event| mark(event, axis.x(&event.at), marks_at)).collect();

    let labels_at = marks_at + 32.0;
    let (from, to) = (markup(&time::to_the_second(&first.at)), markup(&time::to_the_second(&last.at)));
    format!(
        "<svg viewBox=\"0 0 1000 {}\" role=\"img\" aria-label=\"The history over time\">\n{areas}\
         <text x=\"44\" y=\"{}\" text-anchor=\"end\">events</text>\n{marks}\
         <text x=\"{LEFT}\" y=\"{labels_at}\">{from}</text>\
         <text x=\"505\" y=\"{labels_at}\" text-anchor=\"middle\">{}</text>\
         <text x=\"{LAST_EVENT}\" y=\"{labels_at}\" text-anchor=\"end\">{to}</text>\n</svg>\n{legend}",
        labels_at + 6.0,
        marks_at + 12.0,
        time::span(span),
    )
}

const LEGEND: &str = "<p class=\"legend\"><i class=\"failed\"></i> failed <i class=\"complete\"></i> complete \
                      <i class=\"at-work\"></i> in the open batch <i class=\"idle\"></i> not begun</p>";

fn mark(event: &Event, x: f64, y: f64) -> String {
    let class = match event.kind {
        kind if kind.is_bad() => "failed",
        EventKind::Passed => "complete",
        EventKind::Operator | EventKind::Plugin => "held",
        _ => "at-work",
    };
    let title = markup(&format!("{} {}", time::to_the_second(&event.at), event.text));
    format!(
        "<rect class=\"{class}\" x=\"{:.1}\" y=\"{y}\" width=\"3\" height=\"16\"><title>{title}</title></rect>\n",
        x - 1.5
    )
}

/// The sum over the compartments after each event, and as they stand now. Empty unless the subject is a rollout.
fn totals(story: &Story, axis: &Axis) -> Vec<(f64, Counts)> {
    let past = story.history.iter().map(|event| (&event.at, &event.compartment, event.counts));
    let present = story.compartments.iter().map(|part| (&part.seen_at, &part.name, part.counts));
    let mut changes: Vec<_> = past.chain(present).collect();
    changes.sort_by_key(|(at, ..)| *at);

    let mut by_compartment = HashMap::new();
    let mut sum = Counts::default();
    let mut totals = Vec::new();
    for (at, compartment, counts) in changes {
        let Some(counts) = counts else { continue };
        let before: Counts = by_compartment.insert(compartment, counts).unwrap_or_default();
        sum = Counts {
            members: sum.members + counts.members - before.members,
            complete: sum.complete + counts.complete - before.complete,
            failed: sum.failed + counts.failed - before.failed,
            at_work: sum.at_work + counts.at_work - before.at_work,
        };
        totals.push((axis.x(at), sum));
    }
    totals
}

/// Each area is drawn over the taller ones. Failures lie on the axis, where even a few of thousands show.
fn areas(totals: &[(f64, Counts)]) -> String {
    let most = totals.iter().map(|(_, counts)| counts.members).max().unwrap_or(0).max(1);
    let bottom = TOP + AREA_HEIGHT;
    let area = |class: &str, nodes: fn(&Counts) -> u64| {
        let mut path = format!("M{LEFT} {bottom}");
        for (x, counts) in totals {
            let height = AREA_HEIGHT * (nodes(counts) as f64 / most as f64).min(1.0);
            let visible_height = if nodes(counts) > 0 { height.max(2.0) } else { 0.0 };
            path += &format!("H{x:.1}V{:.1}", bottom - visible_height);
        }
        format!("<path class=\"{class}\" d=\"{path}H{RIGHT}V{bottom}Z\"/>\n")
    };
    let label = |nodes: u64, y: f64| format!("<text x=\"44\" y=\"{y}\" text-anchor=\"end\">{nodes}</text>");
    [
        area("idle", |counts| counts.members),
        area("at-work", |counts| counts.failed + counts.complete + counts.at_work),
        area("complete", |counts| counts.failed + counts.complete),
        area("failed", |counts| counts.failed),
        label(most, TOP + 9.0),
        label(0, bottom),
    ]
    .concat()
}
