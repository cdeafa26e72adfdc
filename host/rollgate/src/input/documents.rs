//! The documents of a file or a pipe.

use super::document::Document;
use super::encoding::{self, Source};
use super::error::{InputError, Malformed};
use super::format::{self, Format};
use super::frames::Frames;
use super::yaml;
use std::fmt;
use std::io::{self, Read};

/// The documents of a file or a pipe, each as soon as it has arrived: one JSON document, an array
/// of them, JSON Lines, or YAML with one or more documents. A broken one is an error, and the next follows.
pub struct Documents<'a>(Splitter<'a>);

enum Splitter<'a> {
    Json(Frames<'a>),
    Yaml(yaml::Stream<'a>),
    /// Not text. It gives this one error.
    Unreadable(Option<Malformed>),
}

impl<'a> Documents<'a> {
    /// Reads just enough to tell the encoding and the format.
    ///
    /// # Errors
    /// If `input` fails. What is wrong with its content is left for the iterator to say.
    pub fn new(input: impl Read + 'a) -> io::Result<Self> {
        let mut source = encoding::decode(input)?;
        let mut head = Vec::new();
        let format = format::sniff(&mut source, &mut head)?;
        if let Some(problem) = format::why_not_text(&head) {
            return Ok(Self(Splitter::Unreadable(Some(Malformed::new(problem)))));
        }
        let source: Source = Box::new(io::Cursor::new(head).chain(source));
        Ok(Self(match format {
            Format::Json => Splitter::Json(Frames::new(source)),
            Format::Yaml => Splitter::Yaml(yaml::Stream::new(source)),
        }))
    }

    /// The line, from 1, on which the latest document began.
    pub fn line(&self) -> u64 {
        match &self.0 {
            Splitter::Json(frames) => frames.line(),
            Splitter::Yaml(stream) => stream.line(),
            Splitter::Unreadable(_) => 1,
        }
    }
}

impl Iterator for Documents<'_> {
    type Item = Result<Document<'static>, InputError>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(match &mut self.0 {
            Splitter::Json(frames) => frames.next()?.map(|json| Document::new(json, Format::Json)),
            Splitter::Yaml(stream) => stream.next()?.map(|json| Document::new(json, Format::Yaml)),
            Splitter::Unreadable(error) => Err(error.take()?.into()),
        })
    }
}

impl fmt::Debug for Documents<'_> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Documents").field("line", &self.line()).finish_non_exhaustive()
    }
}
