//! The parser's events, with lines counted from the start of the file, and without tags that we cannot honour.

use crate::input::error::{Malformed, quote};
use saphyr_parser::{Event, Parser, ScalarStyle, StrInput, Tag};

/// The standard tags that leave a value as it is written.
const HARMLESS_TAGS: [&str; 9] = ["str", "int", "float", "bool", "null", "timestamp", "seq", "map", "merge"];

pub struct Events<'a> {
    parser: Parser<'a, StrInput<'a>>,
    text: &'a str,
    /// The line of the file on which the text begins.
    first_line: u64,
    line: u64,
    /// Whether the latest event was unquoted text over several lines, as a key without its colon becomes.
    ran_on: bool,
}

impl<'a> Events<'a> {
    pub fn new(text: &'a str, first_line: u64) -> Self {
        Self { parser: Parser::new_from_str(text), text, first_line, line: first_line, ran_on: false }
    }

    /// The line on which the latest event began.
    pub fn line(&self) -> u64 {
        self.line
    }

    pub fn next(&mut self) -> Result<Event<'a>, Malformed> {
        let (event, span) = match self.parser.next_event() {
            None => return Ok(Event::StreamEnd),
            Some(Ok(parsed)) => parsed,
            Some(Err(error)) => {
                let hint = self.hint(error.marker().line());
                self.move_to(error.marker().line());
                return Err(self.error(&format!("{}{hint}", error.info())));
            }
        };
        self.move_to(span.start.line());
        self.ran_on = matches!(event, Event::Scalar(_, ScalarStyle::Plain, ..)) && span.end.line() > span.start.line();
        if let Event::Scalar(.., Some(tag)) | Event::SequenceStart(_, Some(tag)) | Event::MappingStart(_, Some(tag)) =
            &event
        {
            self.check_tag(tag)?;
        }
        Ok(event)
    }

    /// An error at the latest event.
    pub fn error(&self, problem: &str) -> Malformed {
        Malformed::new(format!("not valid YAML at line {}: {problem}", self.line))
    }

    /// The likely cause of a syntax error, where the parser's own words would not lead to it.
    fn hint(&self, line_of_text: usize) -> String {
        // The parser notices a broken key only on the line after it.
        let mut suspects = self.text.lines().take(line_of_text).skip(line_of_text.saturating_sub(2));
        if suspects.any(|line| line.contains('\u{a0}')) {
            "; this line or the one before has a no-break space".into()
        } else if self.ran_on {
            format!("; line {} may lack a colon", self.line)
        } else {
            String::new()
        }
    }

    fn move_to(&mut self, line_of_text: usize) {
        self.line = self.first_line + (line_of_text as u64).saturating_sub(1);
    }

    /// A tag such as `!secret` asks for another value than the one that is written.
    fn check_tag(&self, tag: &Tag) -> Result<(), Malformed> {
        let handle = if tag.is_yaml_core_schema() { "!!" } else { &tag.handle };
        let name = format!("{handle}{}", tag.suffix);
        if name == "!" || (tag.is_yaml_core_schema() && HARMLESS_TAGS.contains(&&*tag.suffix)) {
            return Ok(());
        }
        let (name, line) = (quote(&name), self.line);
        Err(Malformed::new(format!("the YAML tag {name} at line {line} is not supported; write the value itself")))
    }
}
