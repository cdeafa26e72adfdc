//! Words a JSON syntax error for the person who wrote the text.

use super::error::Malformed;
use super::format::{self, Format};

/// Gives a syntax error in `json` its place, and its cause where that is a common one.
pub fn explain(error: Malformed, json: &[u8]) -> Malformed {
    error.explain_syntax(|problem, bytes_left| {
        if let Some(cause) = format::why_not_text(json) {
            return cause.into();
        }
        let (before, after) = json.split_at(json.len() - bytes_left);
        let problem = common_cause(before, after).unwrap_or(problem);
        let mut message = format!("not valid JSON: {problem}, at byte {} of the document", before.len());
        let line_breaks = before.iter().filter(|&&byte| byte == b'\n').count();
        if line_breaks > 0 {
            message += &format!(", on its line {}", line_breaks + 1);
        }
        message
    })
}

/// `before` and `after` are the document on each side of the error.
fn common_cause(before: &[u8], after: &[u8]) -> Option<&'static str> {
    let follows = |marks: &[&str]| marks.iter().any(|mark| after.starts_with(mark.as_bytes()));
    if follows(&["//", "/*", "#"]) {
        Some("comments are not allowed")
    } else if follows(&["'", "“", "”", "‘", "’"]) {
        Some("text needs straight double quotes")
    } else if follows(&["\u{a0}"]) {
        Some("a no-break space stands where a plain one is needed")
    } else if before.trim_ascii().len() <= 1 && is_yaml(&[before, &after[..after.len().min(4096)]].concat()) {
        Some("this looks like YAML, and JSON is expected here")
    } else {
        None
    }
}

fn is_yaml(mut text: &[u8]) -> bool {
    matches!(format::sniff(&mut text, &mut Vec::new()), Ok(Format::Yaml))
}
