//! A subject's memory as one short string, for a controller that keeps it in its own object.
//!
//! The string is `v1.POLICY.DATA`, where the data is the memory's JSON in zlib and then base64. zlib has a checksum.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use miniz_oxide::inflate::TINFLStatus;
use rollgate::input::MAX_DOCUMENT_BYTES;
use rollgate::json::{AnyPolicy, Failure, Kind};
use std::fmt::Display;

const VERSION: &str = "v1";
/// Higher levels take much longer, and save little on names that are mostly random.
const COMPRESSION_LEVEL: u8 = 3;

fn damaged(problem: impl Display) -> Failure {
    Failure::new(Kind::Malformed, format!("memory: {problem}")).at("memory")
}

fn too_large() -> Failure {
    Failure::new(Kind::TooLarge, format!("memory: it is over {} MiB unpacked", MAX_DOCUMENT_BYTES >> 20))
}

/// Refuses a memory that [`unpack`] would refuse.
pub fn pack(policy: AnyPolicy, json: &[u8]) -> Result<String, Failure> {
    if json.len() > MAX_DOCUMENT_BYTES {
        return Err(too_large());
    }
    let compressed = miniz_oxide::deflate::compress_to_vec_zlib(json, COMPRESSION_LEVEL);
    Ok(format!("{VERSION}.{}.{}", policy.name, URL_SAFE_NO_PAD.encode(compressed)))
}

/// The bytes that were packed. Whether they are a memory is for the policy to say.
pub fn unpack(policy: AnyPolicy, packed: &str) -> Result<Vec<u8>, Failure> {
    let parts = packed.split_once('.').and_then(|(version, rest)| Some((version, rest.rsplit_once('.')?)));
    let Some((version, (owner, data))) = parts else {
        return Err(damaged("expected the string that an earlier call returned"));
    };
    if version != VERSION {
        return Err(damaged(format!("its format is {version:.20}, and this release reads only {VERSION}")));
    }
    if owner != policy.name {
        return Err(damaged(format!("it belongs to the policy {owner:.40}, not {}", policy.name)));
    }
    let compressed = URL_SAFE_NO_PAD.decode(data).map_err(|error| damaged(format!("it is damaged ({error})")))?;
    miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(&compressed, MAX_DOCUMENT_BYTES).map_err(
        |error| match error.status {
            TINFLStatus::HasMoreOutput => too_large(),
            _ => damaged(format!("it is damaged ({error})")),
        },
    )
}
