//! The parameters of a request's query.

use crate::service::subjects::check_name;
use rollgate::json::{Failure, Kind};
use std::collections::HashMap;

pub fn malformed(field: &str, problem: impl std::fmt::Display) -> Failure {
    Failure::new(Kind::Malformed, format!("{field}: {problem}")).at(field)
}

/// Refuses a parameter that is unknown or repeated: a misspelt `compartment` would otherwise mean all of them.
pub fn parameters(query: Option<&str>, known: &[&'static str]) -> Result<HashMap<&'static str, String>, Failure> {
    let mut given = HashMap::new();
    for (name, value) in form_urlencoded::parse(query.unwrap_or_default().as_bytes()) {
        let Some(&name) = known.iter().find(|known| **known == name) else {
            return Err(malformed("query", format!("there is no parameter `{name:.40}`; expected any of {known:?}")));
        };
        if given.insert(name, value.into_owned()).is_some() {
            return Err(malformed(name, "it is given twice"));
        }
    }
    Ok(given)
}

/// The name that a `decide` or a `step` goes by. Empty if it has none.
pub fn subject(given: Option<impl Into<String>>) -> Result<String, Failure> {
    let name = given.map(Into::into).unwrap_or_default();
    if !name.is_empty() {
        check_name(&name)?;
    }
    Ok(name)
}

/// As [`subject`], for `decide`, which ignores every other parameter.
pub fn subject_in(query: Option<&str>) -> Result<String, Failure> {
    let mut given = form_urlencoded::parse(query.unwrap_or_default().as_bytes());
    subject(given.find_map(|(name, value)| (name == "subject").then_some(value)))
}
