//! Timelines as one page that needs no script and no other file.

use crate::Timeline;
use crate::text::markup;
use crate::timeline::{AFTERWARDS, Event, Mark};

const STYLE: &str = include_str!("html.css");

/// A lane for each actor. Timelines of the same scenario stand side by side, step against step.
pub fn html(timelines: &[Timeline]) -> String {
    let first = timelines.first();
    let title = markup(&first.map_or("Rollgate".into(), |it| format!("Rollgate: {}", it.policy)));
    let preface = first.into_iter().flat_map(|it| it.description.iter().chain([&it.start]));
    let preface: String = preface.map(|text| format!("<p>{}</p>", markup(text))).collect();
    let row = |heading: &str, cell: &dyn Fn(&Timeline) -> String| {
        format!(
            "<tr><th scope=\"row\">{}</th>{}</tr>\n",
            markup(heading),
            timelines.iter().map(cell).collect::<String>()
        )
    };

    let head = row("", &heading);
    let mut body = String::new();
    for index in 0..timelines.iter().map(|it| it.steps.len()).max().unwrap_or(0) {
        let step = timelines.iter().find_map(|it| it.steps.get(index)).map_or("", |played| &played.step);
        body += &row(&format!("{}. {step}", index + 1), &|timeline| match timeline.steps.get(index) {
            Some(played) if played.skipped => "<td class=\"skipped\">skipped: not possible here</td>".into(),
            played => lanes(timeline, played.map_or(&[], |played| &played.events)),
        });
    }
    if timelines.iter().any(|it| !it.afterwards.is_empty()) {
        body += &row(AFTERWARDS, &|timeline| lanes(timeline, &timeline.afterwards));
    }
    format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <title>{title}</title>\n<style>\n{STYLE}</style>\n<h1>{title}</h1>\n{preface}\n\
         <table style=\"--plugins:{}\">\n<thead>{head}</thead>\n<tbody>\n{body}</tbody>\n</table>\n</html>\n",
        timelines.len()
    )
}

fn heading(timeline: &Timeline) -> String {
    let names: String = timeline.lanes.iter().map(|lane| format!("<span>{lane}</span>")).collect();
    format!(
        "<th scope=\"col\"><h2 title=\"{}\">{} <small>guard {}</small> <b class=\"{}\">{}</b></h2>\
         <div class=\"names\">{names}</div></th>",
        markup(&timeline.plugin),
        markup(&timeline.label),
        if timeline.guard { "on" } else { "off" },
        if timeline.passed() { "settled" } else { "broken" },
        markup(&timeline.verdict()),
    )
}

/// Time runs down the page, and from left to right within a line.
fn lanes(timeline: &Timeline, events: &[Event]) -> String {
    let (mut line, mut last_lane) = (0, usize::MAX);
    let cards = events.iter().map(|event| {
        let lane = timeline.lanes.iter().position(|&lane| lane == event.lane).filter(|_| event.mark != Mark::Refused);
        line += usize::from(lane.is_none_or(|lane| lane <= last_lane));
        last_lane = lane.unwrap_or(usize::MAX);
        card(event, line, &lane.map_or("1/-1".into(), |lane| (lane + 1).to_string()))
    });
    let cards: String = cards.collect();
    format!("<td style=\"--lanes:{}\"><div class=\"lanes\">{cards}</div></td>", timeline.lanes.len())
}

fn card(event: &Event, line: usize, columns: &str) -> String {
    let (class, prefix) = match event.mark {
        Mark::Plain => ("plain", ""),
        Mark::Fault => ("fault", ""),
        Mark::Decision => ("decision", ""),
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
