//! One JSON text as its difference from an earlier one, the *base*.
//!
//! Both are read as *pieces* that end in a comma. From one call to the next most pieces stay, and every age grows by
//! the same amount. Steps count pieces and differences, not bytes and values, so they repeat and compress to almost
//! nothing. Any bytes come back exactly, JSON or not.

use super::blob;
use super::{Result, StoreError};
use foldhash::HashMap;

/// The steps of a delta. Each is a varint: the step in its low two bits, and its operand above.
const COPY_PIECES: u64 = 0;
/// The operand is the length of the bytes that follow. They take the place of the base's next piece.
const REPLACE: u64 = 1;
/// Takes the base's next piece, and adds the operand to the number in it.
const ADD: u64 = 2;
/// Goes on at this offset of the base.
const JUMP: u64 = 3;

/// Text is compared and counted this many bytes at a time, which the compiler turns into vector instructions.
const CHUNK: usize = 64;

/// The delta, packed for storing. It is empty if the two are equal.
pub fn encode(base: &[u8], text: &[u8]) -> Vec<u8> {
    if base == text {
        return Vec::new();
    }
    let mut steps = Vec::new();
    write_varint(&mut steps, text.len() as u64);
    let mut anchors = None;
    let (mut old, mut new) = (base, text);
    while !new.is_empty() {
        let shared = shared_pieces(old, new);
        if !shared.is_empty() {
            write_step(&mut steps, COPY_PIECES, count_commas(shared) as u64);
            (old, new) = (&old[shared.len()..], &new[shared.len()..]);
            continue;
        }
        let (old_piece, new_piece) = (first_piece(old), first_piece(new));
        if let Some(difference) = difference(old_piece, new_piece) {
            write_step(&mut steps, ADD, zigzag(difference));
        } else if is_anchor(new_piece)
            && let Some(&Some(offset)) = anchors.get_or_insert_with(|| anchors_of(base)).get(new_piece)
        {
            write_step(&mut steps, JUMP, offset as u64);
            old = &base[offset..];
            continue;
        } else {
            write_step(&mut steps, REPLACE, new_piece.len() as u64);
            steps.extend_from_slice(new_piece);
        }
        (old, new) = (&old[old_piece.len()..], &new[new_piece.len()..]);
    }
    blob::pack(&steps)
}

/// The text that [`encode`] was given.
///
/// # Errors
/// [`StoreError::Damaged`] if the delta does not fit the base.
pub fn decode(base: &[u8], delta: &[u8]) -> Result<Vec<u8>> {
    if delta.is_empty() {
        return Ok(base.to_vec());
    }
    follow(base, &blob::unpack(delta)?).ok_or_else(|| StoreError::Damaged("a delta does not fit its base".into()))
}

fn follow(base: &[u8], mut steps: &[u8]) -> Option<Vec<u8>> {
    let length = u32::try_from(read_varint(&mut steps)?).ok()? as usize;
    let mut text = Vec::with_capacity(length.min(base.len() + steps.len()));
    let mut old = base;
    while !steps.is_empty() && text.len() <= length {
        let step = read_varint(&mut steps)?;
        let operand = usize::try_from(step >> 2).ok()?;
        match step & 3 {
            COPY_PIECES => text.extend_from_slice(old.split_off(..length_of_pieces(old, operand)?)?),
            REPLACE => {
                text.extend_from_slice(steps.split_off(..operand)?);
                old = &old[first_piece(old).len()..];
            }
            ADD => {
                let field = NumberField::of(old.split_off(..first_piece(old).len())?)?;
                let value = field.value.checked_add(unzigzag(step >> 2))?;
                text.extend_from_slice(field.before);
                text.extend_from_slice(itoa::Buffer::new().format(value).as_bytes());
                text.extend_from_slice(field.after);
            }
            _ => old = base.get(operand..)?,
        }
    }
    (text.len() == length).then_some(text)
}

/// With its comma, unless it is the last.
fn first_piece(text: &[u8]) -> &[u8] {
    memchr::memchr(b',', text).map_or(text, |comma| &text[..=comma])
}

/// The whole pieces that both begin with.
fn shared_pieces<'a>(old: &[u8], new: &'a [u8]) -> &'a [u8] {
    let chunks = old.chunks_exact(CHUNK).zip(new.chunks_exact(CHUNK));
    let mut equal = CHUNK * chunks.take_while(|(old, new)| old == new).count();
    equal += old[equal..].iter().zip(&new[equal..]).take_while(|(old, new)| old == new).count();
    memchr::memrchr(b',', &new[..equal]).map_or(&[], |comma| &new[..=comma])
}

fn count_commas(text: &[u8]) -> usize {
    memchr::memchr_iter(b',', text).count()
}

/// The length of the first `count` pieces.
fn length_of_pieces(text: &[u8], mut count: usize) -> Option<usize> {
    let mut skipped = 0_usize;
    // So many bytes cannot hold the last comma that is wanted.
    while count > CHUNK {
        let stretch = text.get(skipped..skipped.checked_add(count - 1)?)?;
        skipped += stretch.len();
        count -= count_commas(stretch);
    }
    let comma = memchr::memchr_iter(b',', &text[skipped..]).nth(count.checked_sub(1)?)?;
    Some(skipped + comma + 1)
}

/// After items were added or removed, the two texts meet again at an anchor. One piece in eight is one.
fn is_anchor(piece: &[u8]) -> bool {
    piece.ends_with(b",") && piece.iter().fold(0_u8, |sum, byte| sum.wrapping_add(*byte)).is_multiple_of(8)
}

/// The offset of each anchor, or none for one that occurs twice.
fn anchors_of(base: &[u8]) -> HashMap<&[u8], Option<usize>> {
    let mut anchors = HashMap::default();
    let mut offset = 0;
    for comma in memchr::memchr_iter(b',', base) {
        let piece = &base[offset..=comma];
        if is_anchor(piece) {
            anchors.entry(piece).and_modify(|known| *known = None).or_insert(Some(offset));
        }
        offset = comma + 1;
    }
    anchors
}

/// A piece such as `"age_seconds":12},`.
struct NumberField<'a> {
    before: &'a [u8],
    value: i64,
    after: &'a [u8],
}

impl<'a> NumberField<'a> {
    /// With no more digits, a difference fits an operand.
    const MAX_DIGITS: usize = 17;

    fn of(piece: &'a [u8]) -> Option<Self> {
        let (before, rest) = piece.split_at(piece.iter().rposition(|byte| *byte == b':')? + 1);
        let (digits, after) = rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
        // A leading zero would not come back.
        if matches!(digits, [] | [b'0', _, ..]) || digits.len() > Self::MAX_DIGITS {
            return None;
        }
        let value = digits.iter().fold(0, |value, digit| value * 10 + i64::from(digit - b'0'));
        Some(Self { before, value, after })
    }
}

/// By how much the number grew, if nothing else differs.
fn difference(old: &[u8], new: &[u8]) -> Option<i64> {
    let (old, new) = (NumberField::of(old)?, NumberField::of(new)?);
    (old.before == new.before && old.after == new.after).then(|| new.value - old.value)
}

/// Folds the sign into the lowest bit, so that a small negative number stays short.
fn zigzag(number: i64) -> u64 {
    ((number << 1) ^ (number >> 63)) as u64
}

fn unzigzag(folded: u64) -> i64 {
    (folded >> 1) as i64 ^ -((folded & 1) as i64)
}

fn write_step(steps: &mut Vec<u8>, step: u64, operand: u64) {
    write_varint(steps, operand << 2 | step);
}

/// Seven bits to a byte, the lowest first. The top bit says that more follow.
fn write_varint(bytes: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

fn read_varint(bytes: &mut &[u8]) -> Option<u64> {
    let mut number = 0;
    for shift in (0..u64::BITS).step_by(7) {
        let byte = *bytes.split_off_first()?;
        number |= u64::from(byte & 0x7f) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A seeded source of numbers below a bound.
    fn random() -> impl FnMut(usize) -> usize {
        let mut state = 1_u64;
        move |bound| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            (state >> 33) as usize % bound
        }
    }

    #[test]
    fn any_text_comes_back_and_a_damaged_delta_does_not_panic() {
        let words = [",", ",", ":", "0", "7", "99999999999999999", "-", "}", "\"a\"", "\"n\":1,", "é", "x,y,z,w,"];
        let mut random = random();
        for _ in 0..3000 {
            let mut parts: Vec<_> = (0..random(300)).map(|_| words[random(words.len())]).collect();
            let base = parts.concat().into_bytes();
            for _ in 0..random(6) {
                let start = random(parts.len() + 1);
                let end = parts.len().min(start + random(4));
                parts.splice(start..end, vec![words[random(words.len())]; random(3)]);
            }
            let text = parts.concat().into_bytes();
            let delta = encode(&base, &text);
            assert_eq!(decode(&base, &delta).unwrap(), text);

            let mut steps = blob::unpack(&delta).unwrap();
            steps.insert(random(steps.len() + 1), random(256) as u8);
            follow(&base, &steps);
        }
    }

    #[test]
    fn a_fleet_that_aged_and_lost_a_node_takes_a_few_hundred_bytes() {
        let fleet = |later: usize, missing: usize| {
            let mut random = random();
            let member = |_| {
                let (name, age) = (random(1 << 30), random(100_000) + later);
                format!(r#"{{"name":"i-{name:x}","status":"complete","age_seconds":{age}}}"#)
            };
            let mut members: Vec<_> = (0..5000).map(member).collect();
            members.remove(missing);
            members.join(",").into_bytes()
        };
        let (base, text) = (fleet(0, 4000), fleet(3600, 100));
        let delta = encode(&base, &text);
        assert_eq!(decode(&base, &delta).unwrap(), text);
        assert!(delta.len() < 1000 && blob::pack(&text).len() > 50_000, "{} bytes", delta.len());
        assert!(decode(&base[..1000], &delta).is_err());
    }
}
