use super::{Invalid, quote};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::{self, DeserializeSeed, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::borrow::Cow;
use std::fmt;

/// A node that Node Feature Discovery has labelled carries one or two hundred.
const MAX_LABELS: usize = 512;
/// Kubernetes allows 317.
const MAX_NAME_BYTES: usize = 512;
/// Kubernetes allows 63. This leaves room for a list, such as of approvers.
const MAX_VALUE_BYTES: usize = 4096;

/// A map of text that only a team's own plugin understands, such as a node's zone and rack.
///
/// It holds at most 512 labels, with names of up to 512 bytes and values of up to 4,096, and no NUL.
// Names and values alternate, sorted by name, each ended by a NUL. So a set is one allocation, and equal sets
// are equal texts.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Labels(Box<str>);

wire_records! {
    /// One label, as contract 2 passes it.
    pub struct WireLabel<'a> {
        name: &'a str,
        value: &'a str,
    }
}

impl Labels {
    /// The labels with these names and values.
    ///
    /// # Errors
    /// If a name is repeated, or a limit is passed.
    pub fn new(labels: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<str>)>) -> Result<Self, Invalid> {
        let invalid = |problem| Invalid::new("labels", problem);
        let mut builder = Builder::default();
        for (name, value) in labels {
            builder.push_name(name.as_ref()).map_err(invalid)?;
            builder.push_value(value.as_ref()).map_err(invalid)?;
        }
        builder.finish().map_err(invalid)
    }

    /// Each name with its value, sorted by name.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        let mut texts = self.0.split_terminator('\0');
        std::iter::from_fn(move || Some((texts.next()?, texts.next()?)))
    }

    /// Whether there is no label.
    #[inline]
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn to_wire(&self) -> Vec<WireLabel<'_>> {
        self.iter().map(|(name, value)| WireLabel { name, value }).collect()
    }
}

/// Takes a name and its value in turn. An error is the problem, in words.
#[derive(Default)]
struct Builder {
    text: String,
    count: usize,
    last_name: std::ops::Range<usize>,
    is_unsorted: bool,
}

impl Builder {
    fn push_name(&mut self, name: &str) -> Result<(), String> {
        if self.count == MAX_LABELS {
            return Err(format!("there are more than {MAX_LABELS} labels"));
        }
        self.is_unsorted |= self.count > 0 && name <= &self.text[self.last_name.clone()];
        self.count += 1;
        self.last_name = self.text.len()..self.text.len() + name.len();
        self.push("name", name, MAX_NAME_BYTES)
    }

    fn push_value(&mut self, value: &str) -> Result<(), String> {
        self.push("value", value, MAX_VALUE_BYTES)
    }

    fn push(&mut self, part: &str, text: &str, limit: usize) -> Result<(), String> {
        if text.len() > limit {
            return Err(format!("a label's {part} is over the limit of {limit} bytes"));
        }
        if text.contains('\0') {
            return Err(format!("a label's {part} holds a NUL"));
        }
        self.text.push_str(text);
        self.text.push('\0');
        Ok(())
    }

    fn finish(self) -> Result<Labels, String> {
        let as_given = Labels(self.text.into());
        if !self.is_unsorted {
            return Ok(as_given);
        }
        let mut labels: Vec<_> = as_given.iter().collect();
        labels.sort_unstable();
        if let Some([(name, _), _]) = labels.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            return Err(format!("the label {} is given twice", quote(name)));
        }
        let mut sorted = String::with_capacity(as_given.0.len());
        sorted.extend(labels.into_iter().flat_map(|(name, value)| [name, "\0", value, "\0"]));
        Ok(Labels(sorted.into()))
    }
}

impl fmt::Debug for Labels {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_map().entries(self.iter()).finish()
    }
}

impl Serialize for Labels {
    fn serialize<S: Serializer>(&self, output: S) -> Result<S::Ok, S::Error> {
        output.collect_map(self.iter())
    }
}

impl<'de> Deserialize<'de> for Labels {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        input.deserialize_map(Builder { text: String::with_capacity(256), ..Builder::default() })
    }
}

impl<'de> Visitor<'de> for Builder {
    type Value = Labels;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a map of text")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Labels, A::Error> {
        while map.next_key_seed(WithText(|name: &str| self.push_name(name)))?.is_some() {
            map.next_value_seed(WithText(|value: &str| self.push_value(value)))?;
        }
        self.finish().map_err(de::Error::custom)
    }
}

/// Lends the next text of the input to a function, which spares a `String`.
struct WithText<F>(F);

impl<'de, F: FnOnce(&str) -> Result<(), String>> DeserializeSeed<'de> for WithText<F> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, input: D) -> Result<(), D::Error> {
        input.deserialize_str(self)
    }
}

impl<F: FnOnce(&str) -> Result<(), String>> Visitor<'_> for WithText<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("text")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<(), E> {
        self.0(text).map_err(E::custom)
    }
}

impl JsonSchema for Labels {
    fn schema_name() -> Cow<'static, str> {
        "Labels".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": ["object", "null"],
            "maxProperties": MAX_LABELS,
            "propertyNames": {"maxLength": MAX_NAME_BYTES},
            "additionalProperties": {"type": "string", "maxLength": MAX_VALUE_BYTES},
        })
    }
}
