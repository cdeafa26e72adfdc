//! Encodings, the choice of a format and the splitting of JSON: where a pipe breaks its bytes changes nothing.
#![no_main]

use rollgate_fuzz::input::Documents;
use rollgate_fuzz::read;
use std::io::Read;

/// Each document's line, with its value or its error.
fn outcomes(input: impl Read, limit: usize) -> Vec<String> {
    let mut documents = Documents::new(input).unwrap();
    let mut outcomes = Vec::new();
    while let Some(document) = documents.next() {
        let outcome = document.map(|document| read(&document));
        outcomes.push(format!("{} {outcome:?}", documents.line()));
        assert!(outcomes.len() <= limit, "documents without end");
    }
    outcomes
}

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    let Some((&cut, bytes)) = data.split_last() else { return };
    let (first, second) = bytes.split_at(usize::from(cut).min(bytes.len()));
    assert_eq!(outcomes(first.chain(second), 2 * data.len()), outcomes(bytes, 2 * data.len()));
});
