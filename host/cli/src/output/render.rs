//! Answers as a timeline. It works from their JSON, so it needs to know no policy.

use super::{Output, Style, plain};
use rollgate::json::Failure;
use serde_json::{Value, json};
use std::io;

/// Longer lists end in a count.
const SHOWN: usize = 8;
const EFFECTS_SHOWN: usize = 32;

impl Output {
    /// One answer, under a label such as its revision.
    pub fn answer(&self, label: &str, json: &[u8]) -> io::Result<()> {
        if self.json {
            return self.json_line(json);
        }
        let answer: Value = serde_json::from_slice(json)?;
        let Some(compartments) = answer["compartments"].as_object() else { return self.decided(label, &answer) };
        for (name, compartment) in compartments {
            self.decided(&format!("{label} [{name}]"), compartment)?;
        }
        Ok(())
    }

    /// A failure on the snapshot that begins at `line` of the input.
    pub fn failure(&self, label: &str, line: u64, failure: &Failure) -> io::Result<()> {
        self.either(&json!({"error": failure}), || {
            format!(
                "{}  {}  line {line}: {}",
                self.paint(Style::Faint, label),
                self.paint(Style::Bad, failure.kind),
                plain(failure)
            )
        })
    }

    fn decided(&self, label: &str, answer: &Value) -> io::Result<()> {
        let decision = &answer["decision"];
        let (reason, message) = (self.paint(Style::Strong, brief(&decision["reason"])), brief(&decision["message"]));
        self.text(format!("{}  {reason}  {message}", self.paint(Style::Faint, label)))?;
        let row = |name: &str, text: String| {
            self.text(format!("    {} {text}", self.paint(Style::Faint, format!("{name:<10}"))))
        };
        for (name, value) in fields(decision).filter(|(name, _)| !matches!(*name, "reason" | "message")) {
            match value.as_array().filter(|items| items.len() <= SHOWN && items.iter().all(Value::is_object)) {
                Some(items) => items.iter().try_for_each(|item| row(name, brief(item)))?,
                None => row(name, brief(value))?,
            }
        }
        for correction in answer["corrections"].as_array().into_iter().flatten() {
            row("corrected", brief(&correction["message"]))?;
        }
        let effects = answer["effects"].as_array().map_or(&[][..], Vec::as_slice);
        for (effect, number) in effects.iter().take(EFFECTS_SHOWN).zip(1..) {
            let kind = self.paint(Style::Good, brief(&effect["kind"]));
            let arguments = pairs(fields(effect).filter(|(name, _)| !matches!(*name, "kind" | "branch")));
            row(&format!("effect {number}"), format!("{kind} {arguments}"))?;
        }
        if effects.len() > EFFECTS_SHOWN {
            row("", format!("and {} more effects", effects.len() - EFFECTS_SHOWN))?;
        }
        Ok(())
    }
}

/// An object's fields that say something: not null, false, zero or empty. An outcome's `passed` always does.
fn fields(object: &Value) -> impl Iterator<Item = (&str, &Value)> {
    let says_nothing = |value: &Value| [json!(null), json!(false), json!(0), json!([]), json!("")].contains(value);
    let all = object.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value));
    all.filter(move |(name, value)| *name == "passed" || !says_nothing(value))
}

/// `name=value` for each field.
fn pairs<'a>(fields: impl Iterator<Item = (&'a str, &'a Value)>) -> String {
    let pair = |(name, value): (&str, &Value)| match value {
        Value::Object(_) => format!("{name}=({})", brief(value)),
        Value::Array(_) => format!("{name}=[{}]", brief(value)),
        _ => format!("{name}={}", brief(value)),
    };
    fields.map(pair).collect::<Vec<_>>().join(" ")
}

/// A value on one line, safe for a terminal.
pub fn brief(value: &Value) -> String {
    match value {
        Value::String(text) => plain(text),
        Value::Object(_) => pairs(fields(value)),
        Value::Array(items) => {
            let more = (items.len() > SHOWN).then(|| format!("and {} more", items.len() - SHOWN));
            items.iter().take(SHOWN).map(brief).chain(more).collect::<Vec<_>>().join(", ")
        }
        other => other.to_string(),
    }
}
