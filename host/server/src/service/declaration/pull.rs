//! Gets an entry's bytes. A registry is asked on a thread of its own, so nothing ever waits for one.

use crate::service::panics;
use crate::source::{Demands, Fetched, Source, SourceError};
use anyhow::{Context, anyhow};
use std::thread::JoinHandle;
use std::time::{Duration, Instant};

const FIRST_PAUSE: Duration = Duration::from_secs(1);
const LONGEST_PAUSE: Duration = Duration::from_secs(60);

type Attempt = Result<Fetched, SourceError>;

/// Attempts at one source. Every failure is tried again, since a tag or a signature may yet be pushed.
#[derive(Default)]
pub struct Pull {
    running: Option<JoinHandle<Attempt>>,
    /// After the last failure.
    pause: Duration,
    failed_at: Option<Instant>,
}

impl Pull {
    /// Whether an attempt is under way, or the next is not due yet.
    pub fn is_waiting(&self) -> bool {
        match &self.running {
            Some(thread) => !thread.is_finished(),
            None => self.failed_at.is_some_and(|when| when.elapsed() < self.pause),
        }
    }

    /// The result of an attempt that has ended. If there is none, this begins one when it is due.
    pub fn poll(&mut self, source: &Source, demands: Demands, max_bytes: u64) -> Option<Attempt> {
        if self.is_waiting() {
            return None;
        }
        let result = match self.running.take() {
            Some(thread) => thread.join().unwrap_or_else(|_| Err(anyhow!("the pull panicked").into())),
            None => self.begin(source.clone(), demands, max_bytes)?,
        };
        if result.is_err() {
            self.back_off();
        }
        Some(result)
    }

    /// Each pause is twice as long as the last.
    pub fn back_off(&mut self) {
        self.pause = (self.pause * 2).clamp(FIRST_PAUSE, LONGEST_PAUSE);
        self.failed_at = Some(Instant::now());
    }

    /// None if the result is yet to come.
    fn begin(&mut self, source: Source, demands: Demands, max_bytes: u64) -> Option<Attempt> {
        match &source {
            // Opening a pipe would block the whole folder.
            Source::File(path) if !path.is_file() => Some(Err(anyhow!("there is no file {}", path.display()).into())),
            Source::File(_) => Some(fetch(&source, &demands, max_bytes)),
            #[cfg(feature = "oci")]
            Source::Registry(_) => {
                let thread = std::thread::Builder::new().name("pull".into());
                match thread.spawn(move || fetch(&source, &demands, max_bytes)) {
                    Ok(thread) => self.running = Some(thread),
                    Err(error) => return Some(Err(anyhow!(error).context("cannot start a pull").into())),
                }
                None
            }
        }
    }
}

fn fetch(source: &Source, demands: &Demands, max_bytes: u64) -> Attempt {
    panics::contain(|| source.download(max_bytes)?.check(demands)).context("cannot get the plugin")?
}
