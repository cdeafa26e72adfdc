//! `NAME.set` files, and the numbers of flags.
#![no_main]

use rollgate_fuzz::input::{parse_tunable, parse_whole, read_tunables};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let tunables = read_tunables(bytes).unwrap_or_default();
    let Ok(text) = str::from_utf8(bytes) else { return };
    for tunable in tunables {
        assert!(text.contains(&tunable.name));
        assert!(tunable.value.len() < text.len(), "something was filled in");
    }
    let _ = parse_tunable(text);
    // A float holds every number of this range exactly.
    if let Ok(number) = parse_whole(text, i32::MIN.into()..=i32::MAX.into()) {
        assert_eq!(text.parse::<f64>(), Ok(number as f64));
    }
});
