//! Rewrites YAML as JSON in which every scalar but null is a string. The field's type then
//! decides how it is read, so a release `1.10` stays `"1.10"`.

use super::{InputError, MAX_DEPTH, MAX_DOCUMENT_BYTES, Malformed, Source};
use indexmap::IndexMap;
use saphyr_parser::{Event, Parser, ScalarStyle, StrInput};
use serde_json::value::RawValue;
use std::collections::{HashMap, HashSet, VecDeque};
use std::io::{BufRead, Read};

type Json = Vec<u8>;

pub struct Stream<'a> {
    source: Source<'a>,
    lines_read: u64,
    /// The `---` line that ended the previous document and begins the next.
    marker: Vec<u8>,
    /// With the line of each.
    ready: VecDeque<(u64, Json)>,
    line: u64,
    ended: bool,
}

impl<'a> Stream<'a> {
    pub fn new(source: Source<'a>) -> Self {
        Self { source, lines_read: 0, marker: Vec::new(), ready: VecDeque::new(), line: 1, ended: false }
    }

    pub fn line(&self) -> u64 {
        self.line
    }

    pub fn next(&mut self) -> Option<Result<Json, InputError>> {
        while self.ready.is_empty() && !self.ended {
            self.line = self.lines_read + u64::from(self.marker.is_empty());
            match self.text().and_then(|text| convert(&text, self.line)) {
                Ok(documents) => self.ready = documents,
                Err(error) => return Some(Err(error)),
            }
        }
        let (line, json) = self.ready.pop_front()?;
        self.line = line;
        Some(Ok(json))
    }

    /// Splitting on markers first keeps one document's error from the others.
    fn text(&mut self) -> Result<String, InputError> {
        let mut text = std::mem::take(&mut self.marker);
        loop {
            let start = text.len();
            let room = (MAX_DOCUMENT_BYTES + 1).saturating_sub(start) as u64;
            let read = self.source.by_ref().take(room).read_until(b'\n', &mut text);
            self.ended = !matches!(read, Ok(1..)) || text.len() > MAX_DOCUMENT_BYTES;
            read?;
            self.lines_read += 1;
            let is_marker = |marker| {
                text[start..]
                    .strip_prefix(marker)
                    .is_some_and(|rest: &[u8]| rest.first().is_none_or(u8::is_ascii_whitespace))
            };
            if text.len() > MAX_DOCUMENT_BYTES {
                return Err(InputError::TooLarge);
            } else if is_marker(b"---") {
                self.marker = text.split_off(start);
                break;
            } else if self.ended || is_marker(b"...") {
                break;
            } else if text[start..].starts_with(b"%YAML") {
                text[start] = b'#';
            }
        }
        String::from_utf8(text).map_err(|_| Malformed::new("the text is not UTF-8").into())
    }
}

/// One document, or the elements of one that is a sequence.
fn convert(text: &str, first_line: u64) -> Result<VecDeque<(u64, Json)>, InputError> {
    let events = Parser::new_from_str(text);
    let mut converter = Converter { events, first_line, line: first_line, anchors: HashMap::new(), copied: 0 };
    let mut documents = VecDeque::new();
    loop {
        match converter.event()? {
            Event::StreamEnd => return Ok(documents),
            Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd => {}
            Event::SequenceStart(..) | Event::SequenceEnd => {}
            Event::Scalar(text, ScalarStyle::Plain, ..) if matches!(&*text, "" | "~") => {}
            event => {
                let (line, mut json) = (converter.line, Vec::new());
                converter.node(event, 1, &mut json)?;
                documents.push_back((line, json));
            }
        }
    }
}

struct Converter<'a> {
    events: Parser<'a, StrInput<'a>>,
    first_line: u64,
    line: u64,
    anchors: HashMap<usize, Json>,
    /// Bytes copied for anchors and aliases, with which a small file can stand for a huge one.
    copied: usize,
}

impl<'a> Converter<'a> {
    fn event(&mut self) -> Result<Event<'a>, Malformed> {
        let event = self.events.next_event().transpose();
        let line = match &event {
            Ok(event) => event.as_ref().map_or(1, |(_, span)| span.start.line()),
            Err(error) => error.marker().line(),
        };
        self.line = self.first_line + (line as u64).saturating_sub(1);
        Ok(event.map_err(|error| self.error(error.info()))?.map_or(Event::StreamEnd, |(event, _)| event))
    }

    fn error(&self, problem: &str) -> Malformed {
        Malformed::new(format!("not valid YAML at line {}: {problem}", self.line))
    }

    fn node(&mut self, event: Event, depth: usize, out: &mut Json) -> Result<(), InputError> {
        let start = out.len();
        let anchor = match event {
            Event::Scalar(text, ScalarStyle::Plain, anchor, None)
                if matches!(&*text, "" | "~" | "null" | "Null" | "NULL") =>
            {
                out.extend(b"null");
                anchor
            }
            Event::Scalar(text, _, anchor, _) => {
                write_string(&text, out);
                anchor
            }
            Event::Alias(anchor) => {
                out.extend(self.anchors.get(&anchor).ok_or_else(|| self.error("an alias refers to itself"))?);
                return self.count_copy(out.len() - start);
            }
            _ if depth > MAX_DEPTH => return Err(Malformed::too_deep().into()),
            Event::SequenceStart(anchor, _) => self.sequence(depth, out).map(|()| anchor)?,
            Event::MappingStart(anchor, _) => self.mapping(depth, out).map(|()| anchor)?,
            _ => return Err(self.error("a value is missing").into()),
        };
        if anchor != 0 {
            self.count_copy(out.len() - start)?;
            self.anchors.insert(anchor, out[start..].to_vec());
        }
        Ok(())
    }

    fn count_copy(&mut self, bytes: usize) -> Result<(), InputError> {
        self.copied += bytes;
        if self.copied > MAX_DOCUMENT_BYTES { Err(InputError::TooLarge) } else { Ok(()) }
    }

    fn sequence(&mut self, depth: usize, out: &mut Json) -> Result<(), InputError> {
        out.push(b'[');
        loop {
            match self.event()? {
                Event::SequenceEnd => break,
                event => self.node(event, depth + 1, out)?,
            }
            out.push(b',');
        }
        close(b']', out);
        Ok(())
    }

    fn mapping(&mut self, depth: usize, out: &mut Json) -> Result<(), InputError> {
        out.push(b'{');
        let (mut keys, mut merged) = (HashSet::new(), Vec::new());
        loop {
            let (key, style) = match self.event()? {
                Event::MappingEnd => break,
                Event::Scalar(key, style, ..) => (key, style),
                _ => return Err(self.error("a key must be text").into()),
            };
            let value = self.event()?;
            if key == "<<" && style == ScalarStyle::Plain {
                self.node(value, depth + 1, merged.push_mut(Vec::new()))?;
                continue;
            }
            write_string(&key, out);
            out.push(b':');
            self.node(value, depth + 1, out)?;
            out.push(b',');
            keys.insert(key.into_owned());
        }
        // `<<` brings in the entries of one mapping or several, and those already here win.
        for json in &merged {
            type Entries<'a> = IndexMap<String, &'a RawValue>;
            let sources = serde_json::from_slice::<Vec<Entries>>(json)
                .or_else(|_| serde_json::from_slice(json).map(|one| vec![one]));
            for (key, value) in sources.map_err(|_| self.error("`<<` takes mappings"))?.into_iter().flatten() {
                if keys.insert(key.clone()) {
                    write_string(&key, out);
                    out.extend([b":", value.get().as_bytes(), b","].concat());
                }
            }
        }
        close(b'}', out);
        Ok(())
    }
}

fn write_string(text: &str, out: &mut Json) {
    serde_json::to_writer(out, text).expect("writing to memory cannot fail");
}

fn close(bracket: u8, out: &mut Json) {
    out.pop_if(|last| *last == b',');
    out.push(bracket);
}
