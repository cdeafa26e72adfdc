//! Stored bytes: empty, or the tag 1, the length as four little-endian bytes, and one LZ4 block.

use super::{Result, StoreError};

const LZ4: u8 = 1;

pub fn pack(bytes: &[u8]) -> Vec<u8> {
    if bytes.is_empty() {
        return Vec::new();
    }
    let mut blob = lz4_flex::compress_prepend_size(bytes);
    blob.insert(0, LZ4);
    blob
}

pub fn unpack(blob: &[u8]) -> Result<Vec<u8>> {
    match *blob {
        [] => Ok(Vec::new()),
        // LZ4 shrinks by 255 at most, so a damaged length cannot ask for gigabytes.
        [LZ4, a, b, c, d, ..] if u32::from_le_bytes([a, b, c, d]) as usize / 256 <= blob.len() => {
            lz4_flex::decompress_size_prepended(&blob[1..]).map_err(|error| StoreError::Damaged(error.to_string()))
        }
        _ => Err(StoreError::Damaged("a value has an unknown encoding".into())),
    }
}
