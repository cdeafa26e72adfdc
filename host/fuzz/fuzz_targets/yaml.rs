//! The conversion of YAML: what it gives is JSON.
#![no_main]

use rollgate_fuzz::input::Documents;
use rollgate_fuzz::{is_json, read};
use std::io::Read;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for document in Documents::new(b"---\n".chain(bytes)).unwrap().flatten() {
        assert!(is_json(&document), "{document:?}");
        read(&document);
    }
});
