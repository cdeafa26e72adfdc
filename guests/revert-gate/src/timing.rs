//! When a command is due.

use crate::contract::{Answer, Reply, Settings, Snapshot, Verdict};

const WINDOW_SECONDS: u32 = 1800;
const RESEND_AFTER_SECONDS: u32 = 30;
const RETRY_AFTER_SECONDS: u32 = 1;

/// Seconds until a command with this reply is to be sent. None if it never is.
pub fn until_due(settings: &Settings, reply: Option<&Reply>) -> Option<u32> {
    let Some(reply) = reply else { return Some(0) };
    let wait = match reply.answer {
        Answer::Accepted => settings.resend_after_seconds.unwrap_or(RESEND_AFTER_SECONDS),
        Answer::Unanswered => settings.retry_after_seconds.unwrap_or(RETRY_AFTER_SECONDS),
        Answer::Refused => return None,
    };
    Some(wait.saturating_sub(reply.age_seconds))
}

/// Seconds until the window has expired, and the command that closes it is due.
pub fn until_window_is_due(snapshot: &Snapshot) -> Option<u32> {
    let window = snapshot.window.as_ref()?;
    let open_for = snapshot.settings.window_seconds.unwrap_or(WINDOW_SECONDS).saturating_sub(window.age_seconds);
    Some(until_due(&snapshot.settings, window.reply.as_ref())?.max(open_for))
}

/// The first of those times that is still to come.
pub fn until_next_is_due(snapshot: &Snapshot, verdicts: &[Verdict]) -> Option<u32> {
    let waiting = snapshot.requests.iter().zip(verdicts).filter(|(_, verdict)| verdict.is_waiting());
    let requests = waiting.filter_map(|(request, _)| until_due(&snapshot.settings, request.reply.as_ref()));
    requests.chain(until_window_is_due(snapshot)).filter(|seconds| *seconds > 0).min()
}
