//! Timelines as one page that needs no script and no other file.

use crate::event::{Event, Mark};
use crate::page::page;
use crate::text::{markup, on_or_off};
use crate::timeline::{AFTERWARDS, Timeline};

const STYLE: &str = include_str!("html.css");

/// A page with a lane for each actor. Timelines of the same scenario stand side by side, step against step.
/// All text from a plugin or a scenario is escaped.
pub fn html(timelines: &[Timeline]) -> String {
    let first = timelines.first();
    let title = first.map_or("Rollgate".into(), |timeline| format!("Rollgate: {}", timeline.policy));
    let preface: String =
        first.into_iter().flat_map(Timeline::preface).map(|text| format!("<p>{}</p>", markup(text))).collect();
    let head = row("", timelines.iter().map(heading));
    let body = body(timelines);
    let plugins = timelines.len();
    let table =
        format!("<table style=\"--plugins:{plugins}\">\n<thead>{head}</thead>\n<tbody>\n{body}</tbody>\n</table>");
    page(&title, STYLE, &format!("{preface}\n{table}"))
}

/// A row for each step, and one for what follows.
fn body(timelines: &[Timeline]) -> String {
    let mut rows = String::new();
    let mut index = 0;
    while let Some(played) = timelines.iter().find_map(|timeline| timeline.steps.get(index)) {
        let cells = timelines.iter().map(|timeline| match timeline.steps.get(index) {
            Some(played) if played.skipped => "<td class=\"skipped\">skipped: not possible here</td>".into(),
            Some(played) => cell(timeline, &played.events),
            None => cell(timeline, &[]),
        });
        rows += &row(&format!("{}. {}", index + 1, played.step), cells);
        index += 1;
    }
    if timelines.iter().any(|timeline| !timeline.afterwards.is_empty()) {
        rows += &row(AFTERWARDS, timelines.iter().map(|timeline| cell(timeline, &timeline.afterwards)));
    }
    rows
}

fn row(label: &str, cells: impl Iterator<Item = String>) -> String {
    format!("<tr><th scope=\"row\">{}</th>{}</tr>\n", markup(label), cells.collect::<String>())
}

fn heading(timeline: &Timeline) -> String {
    let names: String = timeline.lanes.iter().map(|lane| format!("<span>{}</span>", markup(lane))).collect();
    let setup = timeline.setup.as_ref().map(|setup| format!("<p>{}</p>", markup(setup))).unwrap_or_default();
    format!(
        "<th scope=\"col\"><h2 title=\"{}\">{} <small>guard {}</small> <b class=\"{}\">{}</b></h2>\
         {setup}<div class=\"names\">{names}</div></th>",
        markup(&timeline.plugin),
        markup(&timeline.label),
        on_or_off(timeline.guard),
        if timeline.passed() { "settled" } else { "broken" },
        markup(&timeline.conclusion()),
    )
}

/// Time runs down the page, and from left to right within a line.
fn cell(timeline: &Timeline, events: &[Event]) -> String {
    let mut cards = String::new();
    let mut line = 0;
    let mut previous_lane = None;
    for event in events {
        // None for an event that spans every lane.
        let lane = match event.mark {
            Mark::Corrected | Mark::Refused => None,
            _ => timeline.lanes.iter().position(|&lane| lane == event.lane),
        };
        let continues_line = matches!((previous_lane, lane), (Some(previous), Some(lane)) if previous < lane);
        if !continues_line {
            line += 1;
        }
        previous_lane = lane;
        let columns = lane.map_or("1/-1".into(), |lane| (lane + 1).to_string());
        cards += &card(event, line, &columns);
    }
    format!("<td style=\"--lanes:{}\"><div class=\"lanes\">{cards}</div></td>", timeline.lanes.len())
}

fn card(event: &Event, line: usize, columns: &str) -> String {
    let (class, prefix) = match event.mark {
        Mark::Plain => ("plain", ""),
        Mark::Fault => ("fault", ""),
        Mark::Decision => ("decision", ""),
        Mark::Corrected => ("refused", "Corrected: "),
        Mark::Refused => ("refused", "Refused: "),
        Mark::Broken => ("broken", "Broken: "),
        Mark::Settled => ("settled", "Holds: "),
    };
    let code = event.code.as_ref().map_or(String::new(), |code| format!("<code>{prefix}{}</code>", wrappable(code)));
    let message = event.message.as_ref().map_or(String::new(), |text| format!("<i>{}</i>", markup(text)));
    let text = wrappable(&event.text);
    format!("<div class=\"{class}\" style=\"grid-row:{line};grid-column:{columns}\">{code}{text}{message}</div>")
}

/// Lanes are narrow, so a long name may break after an underscore.
fn wrappable(text: &str) -> String {
    markup(text).replace('_', "_<wbr>")
}
