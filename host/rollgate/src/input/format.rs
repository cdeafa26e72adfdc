//! Tells JSON from YAML by how the text begins.

use std::io::{self, BufRead, Read};

/// Text that has not shown its format by here is taken for JSON.
const MAX_SNIFFED_BYTES: usize = 64 << 10;
const MAX_LINE_BYTES: u64 = 4096;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Json,
    Yaml,
}

/// Moves bytes from `source` to `head` until a line shows the format. A line that shows neither is passed
/// over, because it may be a stray one before JSON Lines, or YAML whose first key has lost its colon.
pub fn sniff(source: &mut impl BufRead, head: &mut Vec<u8>) -> io::Result<Format> {
    let mut bracketed = false;
    while head.len() < MAX_SNIFFED_BYTES {
        let Some(&byte) = source.fill_buf()?.first() else { break };
        if byte.is_ascii_whitespace() || b"[{".contains(&byte) {
            bracketed |= !byte.is_ascii_whitespace();
            head.push(byte);
            source.consume(1);
            continue;
        }
        // JSON, or a comment in it. The line's end is not awaited, since a live pipe may send none.
        if byte == b'/' || (bracketed && b"\"]}".contains(&byte)) {
            break;
        }
        let start = head.len();
        source.take(MAX_LINE_BYTES).read_until(b'\n', head)?;
        if is_yaml(&head[start..], bracketed) {
            return Ok(Format::Yaml);
        }
        if bracketed {
            break;
        }
    }
    Ok(Format::Json)
}

/// Whether a line, without its leading space and brackets, is a comment, a marker or a key of YAML.
fn is_yaml(line: &[u8], bracketed: bool) -> bool {
    match line {
        [b'#', ..] => true,
        [b'-' | b'%' | b'&' | b'!', ..] if !bracketed => true,
        _ => line.iter().take_while(|byte| !b"[{".contains(byte)).any(|&byte| byte == b':'),
    }
}

/// What is wrong with input whose first bytes show that it cannot be read as text.
pub fn why_not_text(head: &[u8]) -> Option<&'static str> {
    match head {
        [0x1F, 0x8B, ..] => Some("the input is compressed with gzip; decompress it first"),
        [0x28, 0xB5, 0x2F, 0xFD, ..] => Some("the input is compressed with zstd; decompress it first"),
        [b'P', b'K', 3, 4, ..] => Some("the input is a zip archive; unpack it first"),
        [0, b'a', b's', b'm', ..] => Some("the input is WebAssembly, and JSON or YAML is expected"),
        [0, 1..=255, 0, ..] | [1..=255, 0, _, 0, ..] | [0, 0, 0 | 0xFE, 1..=255, ..] => {
            Some("the input is UTF-32, or UTF-16 with no byte order mark; save it as UTF-8")
        }
        _ => None,
    }
}
