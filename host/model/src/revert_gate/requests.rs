//! The operator's pending requests, and the replies that the drive has heard.

use rollgate::revert_gate::{Action, Answer, Reply, ReplyTo, Request, State};

/// The age of an old reply or an expired window: 30 days, so that a patient policy also sees it as past.
pub const LONG_AGO: u32 = 30 * 24 * 60 * 60;

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Requests {
    /// Oldest first, with the gaps last.
    pending: [Option<(Action, Option<Heard>)>; 6],
    window: Option<Heard>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Heard {
    answer: Answer,
    is_old: bool,
}

fn reply(heard: Option<Heard>) -> Option<Reply> {
    heard.map(|Heard { answer, is_old }| Reply { answer, age_seconds: if is_old { LONG_AGO } else { 0 } })
}

impl Requests {
    pub const NONE: Self = Self { pending: [None; 6], window: None };

    pub fn is_empty(&self) -> bool {
        self.pending[0].is_none()
    }

    pub fn list(&self) -> impl Iterator<Item = Request> {
        self.pending.iter().flatten().map(|&(action, heard)| Request { action, reply: reply(heard) })
    }

    pub fn window_reply(&self) -> Option<Reply> {
        reply(self.window)
    }

    fn position(&self, action: Action) -> Option<usize> {
        self.list().position(|request| request.action == action)
    }

    /// None if it is pending already.
    pub fn issue(&mut self, action: Action) -> Option<()> {
        self.position(action).is_none().then_some(())?;
        *self.pending.iter_mut().find(|slot| slot.is_none())? = Some((action, None));
        Some(())
    }

    pub fn resolve(&mut self, action: Action) {
        if let Some(index) = self.position(action) {
            self.pending[index] = None;
            self.pending[index..].rotate_left(1);
        }
    }

    /// Over stopped work only a cancel goes on waiting, and a start that no later stop overrules.
    /// None if there is nothing to resolve.
    pub fn resolve_as_owner(&mut self, stored: State) -> Option<()> {
        let before = *self;
        for Request { action, .. } in before.list() {
            let waits = action == Action::Cancel
                || action == Action::Start && before.position(Action::Stop) < before.position(Action::Start);
            if stored.is_final() || stored == State::Stopped && !waits {
                self.resolve(action);
            }
        }
        (*self != before).then_some(())
    }

    pub fn answer(&self, command: Action, to: ReplyTo) -> Option<Answer> {
        let reply = match to {
            ReplyTo::Window => self.window_reply(),
            ReplyTo::Request => self.list().find(|request| request.action == command)?.reply,
        };
        reply.map(|reply| reply.answer)
    }

    /// The owner may have resolved the request meanwhile, and then the answer has nowhere to go.
    pub fn hear(&mut self, command: Action, to: ReplyTo, answer: Answer) {
        let heard = Some(Heard { answer, is_old: false });
        match (to, self.position(command)) {
            (ReplyTo::Window, _) => self.window = heard,
            (ReplyTo::Request, Some(index)) => self.pending[index] = Some((command, heard)),
            (ReplyTo::Request, None) => {}
        }
    }

    fn replies(&mut self) -> impl Iterator<Item = &mut Option<Heard>> {
        self.pending.iter_mut().flatten().map(|(_, heard)| heard).chain([&mut self.window])
    }

    /// None if none is new.
    pub fn age_replies(&mut self) -> Option<()> {
        let before = *self;
        self.replies().flatten().for_each(|heard| heard.is_old = true);
        (*self != before).then_some(())
    }

    pub fn forget_replies(&mut self) {
        self.replies().for_each(|heard| *heard = None);
    }
}

impl std::hash::Hash for Requests {
    /// As one word, since the search hashes every state that it reaches.
    fn hash<H: std::hash::Hasher>(&self, hasher: &mut H) {
        let bits = |heard: Option<Heard>| heard.map_or(0, |it| (it.answer as u64 + 1) << 1 | u64::from(it.is_old));
        let pending = self.pending.iter().flatten();
        pending
            .fold(bits(self.window), |word, &(action, it)| word << 6 | (action as u64 + 1) << 3 | bits(it))
            .hash(hasher);
    }
}
