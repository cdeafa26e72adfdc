//! A panic is either the failure of one call or the end of the process. No thread ends unseen.

use rollgate::json::{Failure, Kind};
use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

/// As Rust gives for a panic in the main thread.
const EXIT_CODE: i32 = 101;

/// Runs one call, and turns a panic in it into a `fault`.
pub fn contain<T>(call: impl FnOnce() -> T) -> Result<T, Failure> {
    catch_unwind(AssertUnwindSafe(call)).map_err(|panic| {
        let text = panic.downcast_ref::<String>().map(String::as_str).or_else(|| panic.downcast_ref::<&str>().copied());
        let message = format!("the host panicked: {}", text.unwrap_or("no reason was given"));
        tracing::error!("{message}");
        Failure::new(Kind::Fault, message)
    })
}

/// Starts a thread that does `work` now and again after each `pause`. If it panics, the process ends: a server
/// without one of its threads would go on answering probes while it no longer follows, records or rolls back.
pub fn repeat(name: &str, pause: Duration, mut work: impl FnMut() + Send + 'static) -> io::Result<()> {
    std::thread::Builder::new().name(name.into()).spawn(move || {
        while contain(&mut work).is_ok() {
            std::thread::sleep(pause);
        }
        std::process::exit(EXIT_CODE)
    })?;
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_in_a_call_is_its_fault() {
        let failure = contain(|| panic!("at {}", "once".len())).unwrap_err();
        assert_eq!((failure.kind, failure.message.as_str()), (Kind::Fault, "the host panicked: at 4"));
    }

    /// This test runs itself again as a child, and that is the process which ends.
    #[test]
    fn a_panic_in_the_background_ends_the_process() {
        const IS_CHILD: &str = "ROLLGATE_TEST_PANIC";
        if std::env::var_os(IS_CHILD).is_some() {
            repeat("doomed", Duration::ZERO, || panic!("in the background")).unwrap();
            std::thread::sleep(Duration::from_secs(60));
            return;
        }
        let mut child = std::process::Command::new(std::env::current_exe().unwrap());
        let output = child.args(["a_panic_in_the_background", "--nocapture"]).env(IS_CHILD, "1").output().unwrap();
        assert_eq!(output.status.code(), Some(EXIT_CODE));
        assert!(String::from_utf8_lossy(&output.stderr).contains("in the background"));
    }
}
