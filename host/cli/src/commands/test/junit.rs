//! The results as JUnit XML, which CI systems show. Each case file is a suite.

use super::report::{Outcome, Report};
use crate::output::plain;
use anyhow::Result;
use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};
use std::io;

type Xml = Writer<Vec<u8>>;

pub fn document(reports: &[Report]) -> Result<String> {
    let mut xml = Writer::new_with_indent(Vec::new(), ' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    write_group(&mut xml, "testsuites", "rollgate", reports, |xml| {
        reports.chunk_by(|one, next| one.place.file == next.place.file).try_for_each(|suite| {
            write_group(xml, "testsuite", &file_of(&suite[0]), suite, |xml| {
                suite.iter().try_for_each(|report| write_case(xml, report))
            })
        })
    })?;
    Ok(String::from_utf8(xml.into_inner())? + "\n")
}

fn write_group(
    xml: &mut Xml,
    element: &str,
    name: &str,
    reports: &[Report],
    content: impl FnOnce(&mut Xml) -> io::Result<()>,
) -> io::Result<()> {
    let count = |outcome| reports.iter().filter(|report| report.outcome == outcome).count().to_string();
    let seconds: f64 = reports.iter().map(|report| report.time.as_secs_f64()).sum();
    xml.create_element(element)
        .with_attribute(("name", name))
        .with_attribute(("tests", reports.len().to_string().as_str()))
        .with_attribute(("failures", count(Outcome::Failed).as_str()))
        .with_attribute(("errors", count(Outcome::Malformed).as_str()))
        .with_attribute(("skipped", count(Outcome::OtherPolicy).as_str()))
        .with_attribute(("time", format!("{seconds:.3}").as_str()))
        .write_inner_content(content)?;
    Ok(())
}

fn write_case(xml: &mut Xml, report: &Report) -> io::Result<()> {
    let name = report.name.clone().unwrap_or_else(|| report.place.to_string());
    let case = xml
        .create_element("testcase")
        .with_attribute(("name", legal(&name).as_str()))
        .with_attribute(("classname", file_of(report).as_str()))
        .with_attribute(("file", file_of(report).as_str()))
        .with_attribute(("line", report.place.line.to_string().as_str()))
        .with_attribute(("time", format!("{:.3}", report.time.as_secs_f64()).as_str()));
    if report.outcome == Outcome::Passed && !report.transcript.has_debug_lines() {
        return case.write_empty().map(drop);
    }
    case.write_inner_content(|xml| {
        if report.outcome == Outcome::OtherPolicy {
            return xml
                .create_element("skipped")
                .with_attribute(("message", "of another policy"))
                .write_empty()
                .map(drop);
        }
        if report.has_failed() {
            xml.create_element(if report.outcome == Outcome::Malformed { "error" } else { "failure" })
                .with_attribute(("message", legal(&report.problem).as_str()))
                .write_text_content(text_of(report.details.iter().map(|(_, line)| line.clone())))?;
        }
        xml.create_element("system-out").write_text_content(text_of(report.transcript.lines())).map(drop)
    })?;
    Ok(())
}

fn file_of(report: &Report) -> String {
    legal(&report.place.file.to_string_lossy())
}

fn text_of(lines: impl Iterator<Item = String>) -> BytesText<'static> {
    BytesText::new(&lines.map(|line| legal(&line)).collect::<Vec<_>>().join("\n")).into_owned()
}

/// XML 1.0 cannot hold these two characters or most control characters, even as references. They are spelt out,
/// as on a terminal.
fn legal(text: &str) -> String {
    plain(text).replace('\u{fffe}', "\\u{fffe}").replace('\u{ffff}', "\\u{ffff}")
}
