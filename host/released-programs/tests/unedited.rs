//! Compiling the released programs proves something only while they are as they were released.

use std::process::Command;

#[test]
fn the_released_programs_are_unedited() {
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/frozen");
    let check = Command::new("sha256sum").args(["-c", "SHA256SUMS"]).current_dir(folder).output().unwrap();
    assert!(check.status.success(), "{}", String::from_utf8_lossy(&check.stdout));
}
