//! Rewrites YAML as JSON in which every scalar but null is a string. The field's type then
//! decides how it is read, so a release `1.10` stays `"1.10"`.

use super::events::Events;
use crate::input::error::{InputError, Malformed};
use crate::input::limits::{MAX_DEPTH, MAX_DOCUMENT_BYTES};
use indexmap::IndexMap;
use saphyr_parser::{Event, ScalarStyle, Tag};
use serde_json::value::RawValue;
use std::collections::{HashMap, HashSet};

type Json = Vec<u8>;

/// The parser's id for a node that has no anchor.
const NO_ANCHOR: usize = 0;

pub struct Converted {
    /// Where the document begins in the file.
    pub line: u64,
    pub json: Json,
}

/// One document, or the elements of one that is a sequence.
pub fn convert(text: &str, first_line: u64) -> Result<Vec<Converted>, InputError> {
    let mut converter = Converter { events: Events::new(text, first_line), anchors: HashMap::new(), copied_bytes: 0 };
    let mut documents = Vec::new();
    loop {
        match converter.events.next()? {
            Event::StreamEnd => return Ok(documents),
            Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd => {}
            Event::SequenceStart(..) | Event::SequenceEnd => {}
            Event::Scalar(text, ScalarStyle::Plain, ..) if matches!(&*text, "" | "~") => {}
            event => {
                let mut document = Converted { line: converter.events.line(), json: Vec::new() };
                converter.node(event, 1, &mut document.json)?;
                documents.push(document);
            }
        }
    }
}

struct Converter<'a> {
    events: Events<'a>,
    anchors: HashMap<usize, Json>,
    /// Copied for anchors and aliases, with which a small file can stand for a huge one.
    copied_bytes: usize,
}

impl Converter<'_> {
    /// Writes the node that `event` begins.
    fn node(&mut self, event: Event, depth: usize, out: &mut Json) -> Result<(), InputError> {
        let start = out.len();
        let anchor = match event {
            Event::Scalar(text, style, anchor, tag) => {
                if is_null(&text, style, tag.as_deref()) {
                    out.extend(b"null");
                } else {
                    write_string(&text, out);
                }
                anchor
            }
            Event::Alias(anchor) => {
                out.extend(self.anchors.get(&anchor).ok_or_else(|| self.events.error("an alias refers to itself"))?);
                return self.count_copy(out.len() - start);
            }
            _ if depth > MAX_DEPTH => return Err(Malformed::too_deep().into()),
            Event::SequenceStart(anchor, _) => {
                self.sequence(depth, out)?;
                anchor
            }
            Event::MappingStart(anchor, _) => {
                self.mapping(depth, out)?;
                anchor
            }
            _ => return Err(self.events.error("a value is missing").into()),
        };
        if anchor != NO_ANCHOR {
            self.count_copy(out.len() - start)?;
            self.anchors.insert(anchor, out[start..].to_vec());
        }
        Ok(())
    }

    fn count_copy(&mut self, bytes: usize) -> Result<(), InputError> {
        self.copied_bytes += bytes;
        if self.copied_bytes > MAX_DOCUMENT_BYTES { Err(InputError::TooLarge) } else { Ok(()) }
    }

    fn sequence(&mut self, depth: usize, out: &mut Json) -> Result<(), InputError> {
        out.push(b'[');
        loop {
            match self.events.next()? {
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
        let mut keys = HashSet::new();
        let mut merges = Vec::new();
        loop {
            let (key, style) = match self.events.next()? {
                Event::MappingEnd => break,
                Event::Scalar(key, style, ..) => (key, style),
                _ => return Err(self.events.error("a key must be text").into()),
            };
            let value = self.events.next()?;
            if key == "<<" && style == ScalarStyle::Plain {
                self.node(value, depth + 1, merges.push_mut(Vec::new()))?;
                continue;
            }
            write_string(&key, out);
            out.push(b':');
            self.node(value, depth + 1, out)?;
            out.push(b',');
            keys.insert(key.into_owned());
        }
        for merged in &merges {
            self.merge(merged, &mut keys, out)?;
        }
        close(b'}', out);
        Ok(())
    }

    /// `<<` brings in the entries of one mapping or several, and the `keys` that are already written win.
    fn merge(&self, merged: &Json, keys: &mut HashSet<String>, out: &mut Json) -> Result<(), Malformed> {
        let mappings: Result<Vec<IndexMap<String, &RawValue>>, _> = if merged.starts_with(b"[") {
            serde_json::from_slice(merged)
        } else {
            serde_json::from_slice(merged).map(|mapping| vec![mapping])
        };
        for (key, value) in mappings.map_err(|_| self.events.error("`<<` takes mappings"))?.into_iter().flatten() {
            if !keys.contains(&key) {
                write_string(&key, out);
                out.extend([b":", value.get().as_bytes(), b","].concat());
                keys.insert(key);
            }
        }
        Ok(())
    }
}

fn is_null(text: &str, style: ScalarStyle, tag: Option<&Tag>) -> bool {
    match tag {
        Some(tag) => tag.suffix == "null",
        None => style == ScalarStyle::Plain && matches!(text, "" | "~" | "null" | "Null" | "NULL"),
    }
}

fn write_string(text: &str, out: &mut Json) {
    serde_json::to_writer(out, text).expect("writing to memory cannot fail");
}

/// Ends an object or an array, in place of the comma after its last item.
fn close(bracket: u8, out: &mut Json) {
    out.pop_if(|last| *last == b',');
    out.push(bracket);
}
