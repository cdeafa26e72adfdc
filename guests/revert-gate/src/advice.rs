//! What the operator who made a request is told.

use crate::contract::{Action, Answer, Request};

/// Leaves room under the host's limit of 4 KiB for a message.
const MAX_ENGINE_BYTES: usize = 2048;

/// The message for a verdict with this reason. None if there is nothing to explain.
pub fn on(request: &Request, reason: &str) -> Option<String> {
    let action = name(request.action);
    let is_unanswered = request.reply.as_ref().is_some_and(|reply| reply.answer == Answer::Unanswered);
    Some(match reason {
        "revert_window" => format!(
            "The {action} is refused, because the change is live. Ask for revert to undo it, or skip-revert to keep it."
        ),
        "reverting" => format!("The {action} is refused, because a revert is undoing the change. Wait for it to end."),
        "skipping_revert" => format!("The {action} is refused, because a skip-revert is making the change permanent."),
        "outrun" => format!("The {action} came too late: the apply has ended."),
        "task_failed" => "The start is refused, because a task has failed. Make a new apply.".into(),
        "superseded" => format!("The {action} is dropped, because the apply is stopped. Ask for a start first."),
        "engine_refused" => format!("The engine refused the {action}{}", engines_words(request)),
        "waiting" if is_unanswered => {
            format!("The {action} is unanswered, and is sent again{}", engines_words(request))
        }
        _ => return None,
    })
}

/// The end of a sentence.
fn engines_words(request: &Request) -> String {
    match request.reply.as_ref().and_then(|reply| reply.message.as_deref()) {
        None | Some("") => ".".into(),
        Some(words) => format!(": {}", &words[..words.floor_char_boundary(MAX_ENGINE_BYTES)]),
    }
}

fn name(action: Action) -> &'static str {
    match action {
        Action::Stop => "stop",
        Action::Cancel => "cancel",
        Action::Start => "start",
        Action::Cutover => "cutover",
        Action::Revert => "revert",
        Action::SkipRevert => "skip-revert",
    }
}
