//! Numbers in flags and variables. Helm prints a large one as a float, such as `2e+08`.

use anyhow::{Result, anyhow};
use bytesize::ByteSize;
use rollgate::input::parse_whole;

pub fn whole<T: TryFrom<i128>>(text: &str) -> Result<T> {
    at_least(0, text)
}

pub fn positive<T: TryFrom<i128>>(text: &str) -> Result<T> {
    at_least(1, text)
}

/// Bytes, or a number with a unit, such as `128MiB`.
pub fn size(text: &str) -> Result<ByteSize> {
    match whole(text) {
        Ok(bytes) => Ok(ByteSize(bytes)),
        Err(_) => text.trim().parse().map_err(|_| anyhow!("expected a size, such as 128MiB or 134217728")),
    }
}

/// `T` is unsigned, and no wider than `u64`.
fn at_least<T: TryFrom<i128>>(least: i128, text: &str) -> Result<T> {
    let most = (1 << (8 * size_of::<T>())) - 1;
    let number = parse_whole(text.trim(), least..=most)?;
    T::try_from(number).map_err(|_| anyhow!("{number} is too large"))
}
