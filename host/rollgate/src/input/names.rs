//! Matches the names of fields and cases, however they are spelt.

use super::error::{Malformed, quote};

/// Comparing takes time for each pair of characters, and no name of ours is this long.
const MAX_COMPARED_CHARACTERS: usize = 64;

fn folded(name: &str) -> impl Iterator<Item = char> {
    name.chars().filter(|character| !matches!(character, '_' | '-')).map(|character| character.to_ascii_lowercase())
}

/// Whether two names differ only in letter case, `_` and `-`.
pub fn same_name(one: &str, other: &str) -> bool {
    folded(one).eq(folded(other))
}

/// Whether `given` is `name`, but for a slip or two.
pub fn near_name(given: &str, name: &str) -> bool {
    distance(given, name) <= 2
}

fn distance(given: &str, name: &str) -> usize {
    let given: String = folded(given).take(MAX_COMPARED_CHARACTERS).collect();
    strsim::damerau_levenshtein(&given, &folded(name).collect::<String>())
}

/// Whether a record with these fields is one entry of a map, as a tunable is.
#[inline]
pub fn is_named_value(fields: &[&str]) -> bool {
    matches!(fields, ["name" | "key", "value"])
}

/// The index of `given` among `names`. `what` is the error's word for it, such as "field".
#[inline]
pub fn find(given: &str, names: &[&str], what: &str) -> Result<usize, Malformed> {
    let exact = names.iter().position(|name| *name == given);
    exact.or_else(|| names.iter().position(|name| same_name(name, given))).ok_or_else(|| unknown(given, names, what))
}

#[cold]
fn unknown(given: &str, names: &[&str], what: &str) -> Malformed {
    let nearest = names.iter().map(|name| (distance(given, name), name)).min();
    let hint = match nearest {
        Some((distance, name)) if distance <= name.len().div_ceil(3) => format!("did you mean `{name}`?"),
        _ => format!("expected one of {}", names.join(", ")),
    };
    Malformed::new(format!("unknown {what} {}; {hint}", quote(given)))
}
