//! What a plugin printed and decided during one case.

use rollgate::Sandbox;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

/// Room for all that one call may print. A case ends at the tick that fails, so the last lines tell the most.
const MAX_LINES: usize = 250;

#[derive(Default)]
pub struct Transcript {
    lines: VecDeque<String>,
    dropped: usize,
    has_debug_lines: bool,
}

impl Transcript {
    pub fn has_debug_lines(&self) -> bool {
        self.has_debug_lines
    }

    /// Not yet escaped.
    pub fn lines(&self) -> impl Iterator<Item = String> {
        let dropped = (self.dropped > 0).then(|| format!("({} earlier lines are left out)", self.dropped));
        dropped.into_iter().chain(self.lines.iter().cloned())
    }

    fn add(&mut self, line: String) {
        if self.lines.len() == MAX_LINES {
            self.lines.pop_front();
            self.dropped += 1;
        }
        self.lines.push_back(line);
    }
}

/// Writes the transcript of the case that is running.
#[derive(Clone, Default)]
pub struct Recorder(Arc<Mutex<Transcript>>);

impl Recorder {
    /// The same sandbox, whose plugins' debug lines are recorded.
    pub fn listen_to(&self, sandbox: &Sandbox) -> Sandbox {
        let recorder = self.clone();
        sandbox.with_debug_listener(move |line| {
            let mut transcript = recorder.transcript();
            transcript.has_debug_lines = true;
            transcript.add(format!("debug: {line}"));
        })
    }

    pub fn add_decision(&self, decision: &str) {
        self.transcript().add(decision.into());
    }

    /// Ends one transcript and begins the next.
    pub fn take(&self) -> Transcript {
        std::mem::take(&mut self.transcript())
    }

    fn transcript(&self) -> MutexGuard<'_, Transcript> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
