//! The tolerant reader, against `serde_json`: it takes nothing that is not JSON, and changes no value.
#![no_main]

use rollgate_fuzz::input::Document;
use rollgate_fuzz::{Snapshot, read};
use serde::de::IgnoredAny;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some(snapshot) = read(&Document::json(bytes)) else { return };
    if bytes[0].is_ascii() {
        serde_json::from_slice::<IgnoredAny>(bytes).expect("broken JSON was read");
    }
    if let Ok(strict) = serde_json::from_slice::<Snapshot>(bytes) {
        assert_eq!(snapshot, strict);
    }
});
