//! Text that comes from a plugin or a user: making it safe to show, and comparing it.

/// With control characters and direction overrides escaped, so that it cannot forge a line or drive a terminal.
pub fn printable(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for character in text.chars() {
        if steers_a_terminal(character) {
            safe.extend(character.escape_default());
        } else {
            safe.push(character);
        }
    }
    safe
}

/// One line of compact JSON with the same characters escaped as in [`printable`]. It parses to the same value.
pub fn printable_json(json: &str) -> String {
    let mut safe = String::with_capacity(json.len());
    for character in json.chars() {
        // JSON has the lowest characters only as white space, outside its strings.
        if character > ' ' && steers_a_terminal(character) {
            safe += &format!("\\u{:04x}", u32::from(character));
        } else {
            safe.push(character);
        }
    }
    safe
}

fn steers_a_terminal(character: char) -> bool {
    character.is_control()
        || matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// For an HTML element's content or a quoted attribute.
pub fn markup(text: &str) -> String {
    let entities = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;"), ('\'', "&#39;")];
    entities.iter().fold(printable(text), |text, &(character, entity)| text.replace(character, entity))
}

/// Letter case, and the kind of gap between words, make no difference.
pub fn same_words(one: &str, other: &str) -> bool {
    let normalize = |text: &str| text.to_lowercase().replace(['_', '-'], " ");
    normalize(one).split_whitespace().eq(normalize(other).split_whitespace())
}

pub fn on_or_off(is_on: bool) -> &'static str {
    if is_on { "on" } else { "off" }
}
