//! Tunables as `NAME=VALUE`: on a command line, or in a plugin's `NAME.set` file.

use super::encoding;
use super::error::{InputError, Malformed, quote};
use crate::Tunable;
use std::io::Read;

/// As much as a ConfigMap holds.
const MAX_FILE_BYTES: usize = 1 << 20;

/// Reads `NAME=VALUE`, with or without spaces around the `=`. Quotes and `#` are part of the value.
///
/// # Errors
/// If there is no `=`, or the name is empty or holds a space, a quote or an invisible character.
pub fn parse_tunable(text: &str) -> Result<Tunable, Malformed> {
    let (name, value) = split(text)?;
    let is_spaced = name.ends_with(char::is_whitespace);
    Ok(Tunable::new(checked_name(name)?, if is_spaced { value.trim_start() } else { value }))
}

/// Reads `NAME=VALUE` lines as a `.env` file has them: with indents, `export`, quotes and `#` comments.
/// A `$` is text, and nothing is taken from the environment.
///
/// # Errors
/// If `input` fails, is over 1 MiB or is not text, or if a line is not a tunable. The error names the line.
pub fn read_tunables(input: impl Read) -> Result<Vec<Tunable>, InputError> {
    let mut bytes = Vec::new();
    encoding::decode(input)?.take(MAX_FILE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    if bytes.len() > MAX_FILE_BYTES {
        return Err(Malformed::new("the file is over the limit of 1 MiB").into());
    }
    let text = String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'));
    let text = text.ok_or_else(|| Malformed::new("the text is not UTF-8, or UTF-16 with a byte order mark"))?;

    let mut tunables = Vec::new();
    for (index, line) in text.lines().flat_map(|line| line.split('\r')).enumerate() {
        // Files that were joined end to end each bring their own byte order mark.
        let line = line.trim_start_matches('\u{feff}').trim();
        if !line.is_empty() && !line.starts_with('#') {
            tunables.push(parse_line(line).map_err(|error| Malformed::new(format!("line {}: {error}", index + 1)))?);
        }
    }
    Ok(tunables)
}

/// `dotenvy` gets only a value in quotes. Given a whole line, it would refuse `max-zones=2` and
/// `note=two words`, and drop the quotes from `zones=["a"]`.
fn parse_line(line: &str) -> Result<Tunable, Malformed> {
    let (name, value) = split(line)?;
    let name = match name.trim_end().split_once([' ', '\t']) {
        Some(("export", exported)) => checked_name(exported)?,
        _ => checked_name(name)?,
    };
    let value = if value.trim_start().starts_with(['"', '\'']) { unquote(value)? } else { without_comment(value) };
    Ok(Tunable::new(name, value))
}

fn split(text: &str) -> Result<(&str, &str), Malformed> {
    text.split_once('=').ok_or_else(|| Malformed::new("expected NAME=VALUE"))
}

/// A plugin ignores a name that it does not know, so one that was surely not meant is refused.
fn checked_name(name: &str) -> Result<&str, Malformed> {
    let name = name.trim();
    let is_stray = |character: char| character.is_whitespace() || character.escape_debug().len() > 1;
    if name.is_empty() || name.contains(is_stray) {
        return Err(Malformed::new(format!("expected NAME=VALUE, and {} is no name", quote(name))));
    }
    Ok(name)
}

/// A `#` begins a comment only after a space, so `#ff0000` is a value.
fn without_comment(value: &str) -> String {
    let comment = value.match_indices('#').find(|&(start, _)| value[..start].ends_with([' ', '\t']));
    value[..comment.map_or(value.len(), |(start, _)| start)].trim().into()
}

fn unquote(value: &str) -> Result<String, Malformed> {
    // `dotenvy` always fills in `$NAME` from the environment, so it never sees a `$`. The file holds no NUL.
    let line = format!("value={}", value.replace('$', "\0"));
    match dotenvy::from_read_iter(line.as_bytes()).next() {
        Some(Ok((_, text))) => Ok(text.replace('\0', "$")),
        _ => Err(Malformed::new(
            r#"cannot read the quoted value; close it on its line, and put `\` only before `\`, `"` or `n`"#,
        )),
    }
}
