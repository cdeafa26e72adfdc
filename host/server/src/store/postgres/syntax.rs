//! The two ways to write a connection: a `postgres://` URL, and `name=value` pairs.
//! No error repeats any of the text, which may hold a password.

use super::errors::refusal;
use crate::store::{Result, StoreError};
use percent_encoding::percent_decode_str;
use std::iter::Peekable;
use std::str::Chars;

/// An option as it was written. A later one replaces an earlier one of the same name.
pub struct Pair {
    pub name: String,
    pub value: String,
}

pub fn parse(address: &str) -> Result<Vec<Pair>> {
    match address.strip_prefix("postgres://").or(address.strip_prefix("postgresql://")) {
        Some(url) => parse_url(url).ok_or_else(unreadable_url),
        None => parse_pairs(address)
            .ok_or_else(|| refusal("expected NAME=VALUE pairs, with 'quotes' around a value that has spaces")),
    }
}

pub fn unreadable_url() -> StoreError {
    refusal("the URL is not postgres://USER:PASSWORD@HOST:PORT/DATABASE?OPTION=VALUE, percent-encoded")
}

fn parse_url(url: &str) -> Option<Vec<Pair>> {
    let (credentials, rest) = url.split_once('@').filter(|(before, _)| are_credentials(before)).unwrap_or(("", url));
    let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (authority, database) = rest.split_once('/').unwrap_or((rest, ""));
    let (hosts, ports): (Vec<_>, Vec<_>) = authority.split(',').map(host_and_port).collect::<Option<_>>()?;
    let (hosts, ports) = (hosts.join(","), ports.join(","));

    let mut encoded =
        vec![("user", user), ("password", password), ("host", &hosts), ("port", &ports), ("dbname", database)];
    encoded.retain(|(_, value)| !value.is_empty());
    for option in query.split('&').filter(|option| !option.is_empty()) {
        encoded.push(option.split_once('=')?);
    }
    let decode = |text| Some(percent_decode_str(text).decode_utf8().ok()?.into_owned());
    encoded.into_iter().map(|(name, value)| Some(Pair { name: decode(name)?, value: decode(value)? })).collect()
}

/// Whether the text before a URL's first `@` is a user and a password. If it reads as hosts that a database or an
/// option follows, the `@` belongs to those, as in `HOST/DATABASE?user=me@server`.
fn are_credentials(text: &str) -> bool {
    let Some(end) = text.find(['/', '?']) else { return true };
    let (hosts, rest) = text.split_at(end);
    let are_hosts = hosts.split(',').all(|host| host_and_port(host).is_some());
    !(are_hosts && (rest.starts_with('/') || rest.contains('=')))
}

/// Splits `HOST`, `HOST:PORT` or `[IPV6]:PORT`. The port may be empty.
fn host_and_port(text: &str) -> Option<(&str, &str)> {
    let (host, port) = match text.strip_prefix('[') {
        Some(bracketed) => bracketed.split_once("]:").or(bracketed.strip_suffix(']').map(|host| (host, "")))?,
        None => text.split_once(':').unwrap_or((text, "")),
    };
    // A second `@` is part of a password that was not encoded.
    (!host.contains('@') && port.bytes().all(|byte| byte.is_ascii_digit())).then_some((host, port))
}

fn parse_pairs(text: &str) -> Option<Vec<Pair>> {
    let mut pairs = Vec::new();
    let mut rest = text.trim_start().to_owned();
    while !rest.is_empty() {
        let (name, after) = rest.split_once('=')?;
        let name = name.trim_end().to_owned();
        if name.contains(char::is_whitespace) {
            return None;
        }
        let mut characters = after.trim_start().chars().peekable();
        pairs.push(Pair { name, value: take_value(&mut characters)? });
        rest = characters.skip_while(|character| character.is_whitespace()).collect();
    }
    Some(pairs)
}

/// A value ends at white space, or at its closing quote. A backslash takes the next character as it is.
fn take_value(characters: &mut Peekable<Chars>) -> Option<String> {
    let quoted = characters.next_if_eq(&'\'').is_some();
    let mut value = String::new();
    loop {
        match characters.next() {
            None => return (!quoted).then_some(value),
            Some('\'') if quoted => return Some(value),
            Some(character) if character.is_whitespace() && !quoted => return Some(value),
            Some('\\') => value.extend(characters.next()),
            Some(character) => value.push(character),
        }
    }
}
