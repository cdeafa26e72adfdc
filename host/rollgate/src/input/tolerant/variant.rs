//! Reads an enum's case, or a variant's case and its value.

use super::{Field, Place, Result, Tolerant};
use crate::input::absent::Absent;
use crate::input::error::Malformed;
use crate::input::number;
use crate::input::reader::Cursor;
use serde::de::value::{MapAccessDeserializer, MapDeserializer, StrDeserializer};
use serde::de::{DeserializeSeed, MapAccess, Visitor};

#[inline(always)]
pub(super) fn read<'de, V: Visitor<'de>>(
    tolerant: &mut Tolerant,
    variant: &'static str,
    cases: &'static [&'static str],
    visitor: V,
) -> Result<V::Value> {
    if let Place::OptionalField(field) = tolerant.place
        && tolerant.reader.is_at_empty_string()
    {
        tolerant.empty_optional_enum = Some(field);
    }
    if tolerant.reader.is_at_object() {
        read_object(tolerant, variant, cases, visitor)
    } else if matches!(cases, ["count", "percent"] | ["percent", "count"]) {
        read_count_or_percent(tolerant, variant, visitor)
    } else {
        let case = cases[tolerant.reader.case(cases)?];
        visitor.visit_enum(StrDeserializer::new(case))
    }
}

/// `{"percent": 25}`. Other cases may stand beside it as null, which is how a struct of pointers is written.
fn read_object<'de, V: Visitor<'de>>(
    tolerant: &mut Tolerant,
    variant: &'static str,
    cases: &'static [&'static str],
    visitor: V,
) -> Result<V::Value> {
    let not_one_case = || Malformed::new(format!("expected exactly one of {}", cases.join(", ")));
    let mut cursor = Cursor::default();
    let mut null_cases = Vec::new();
    while let Some(index) = tolerant.reader.field(&mut cursor, cases)? {
        let case = cases[index];
        if tolerant.reader.null().map_err(|error| error.inside(case))? {
            null_cases.push(case);
            continue;
        }
        let value = Case::visit(tolerant, (variant, case), visitor).map_err(|error| error.inside(case))?;
        while tolerant.reader.field(&mut cursor, cases)?.is_some() {
            if !tolerant.reader.null()? {
                return Err(not_one_case());
            }
        }
        return Ok(value);
    }
    // A case that stands alone may be null, if its value is an option or a list.
    let [case] = null_cases[..] else { return Err(not_one_case()) };
    let absent = MapDeserializer::new(std::iter::once((case, Absent::Required)));
    visitor.visit_enum(MapAccessDeserializer::new(absent)).map_err(|error| error.inside(case))
}

/// `2` or `"25%"`, as Kubernetes writes `maxUnavailable`.
fn read_count_or_percent<'de, V: Visitor<'de>>(
    tolerant: &mut Tolerant,
    variant: &'static str,
    visitor: V,
) -> Result<V::Value> {
    let is_percent = tolerant.reader.clone().numeral().is_ok_and(|text| number::strip_percent_sign(&text).is_some());
    let case = if is_percent { "percent" } else { "count" };
    Case::visit(tolerant, (variant, case), visitor).map_err(|error| {
        error.with_hint(r#"write a count as 2 or {"count": 2}, and a percentage as "25%" or {"percent": 25}"#)
    })
}

/// A case whose value is next in the reader, as the map of one entry that serde takes for a variant.
struct Case<'t, 'a> {
    tolerant: &'t mut Tolerant<'a>,
    case: Field,
}

impl<'t, 'a> Case<'t, 'a> {
    fn visit<'de, V: Visitor<'de>>(tolerant: &'t mut Tolerant<'a>, case: Field, visitor: V) -> Result<V::Value> {
        visitor.visit_enum(MapAccessDeserializer::new(Self { tolerant, case }))
    }
}

impl<'de> MapAccess<'de> for Case<'_, '_> {
    type Error = Malformed;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        let (_, name) = self.case;
        seed.deserialize(StrDeserializer::new(name)).map(Some)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        self.tolerant.read(Place::Field(self.case), seed)
    }
}
