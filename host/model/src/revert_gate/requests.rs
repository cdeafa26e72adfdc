//! The operator's pending requests, and the replies that the drive has heard.

use crate::clock::LONG_AGO;
use rollgate::v2::revert_gate::{Action, Answer, Reply, ReplyTo, Request, State as Stored};
use std::hash::{Hash, Hasher};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Requests {
    /// Oldest first, with the gaps last. There are six actions.
    pending: [Option<Pending>; 6],
    /// The reply to a skip that was sent because the window ran out.
    window: Option<Heard>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Pending {
    action: Action,
    heard: Option<Heard>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Heard {
    answer: Answer,
    is_old: bool,
}

impl Heard {
    fn reply(self) -> Reply {
        Reply::new(self.answer, if self.is_old { LONG_AGO } else { 0 })
    }
}

impl Requests {
    pub const NONE: Self = Self { pending: [None; 6], window: None };

    pub fn is_empty(&self) -> bool {
        self.pending[0].is_none()
    }

    pub fn list(&self) -> impl Iterator<Item = Request> {
        self.pending.iter().flatten().map(|pending| {
            let mut request = Request::new(pending.action);
            request.reply = pending.heard.map(Heard::reply);
            request
        })
    }

    pub fn has(&self, action: Action) -> bool {
        self.position(action).is_some()
    }

    pub fn window_reply(&self) -> Option<Reply> {
        self.window.map(Heard::reply)
    }

    /// With one more request. None if it is pending already.
    pub fn with(mut self, action: Action) -> Option<Self> {
        if self.has(action) {
            return None;
        }
        let gap = self.pending.iter_mut().find(|slot| slot.is_none())?;
        *gap = Some(Pending { action, heard: None });
        Some(self)
    }

    pub fn resolve(&mut self, action: Action) {
        if let Some(index) = self.position(action) {
            self.pending[index] = None;
            self.pending[index..].rotate_left(1);
        }
    }

    /// Over stopped work only a cancel goes on waiting, and a start that no later stop overrules.
    /// None if there is nothing to resolve.
    pub fn resolved_by_owner(self, stored: Stored) -> Option<Self> {
        let mut left = self;
        for Pending { action, .. } in self.pending.into_iter().flatten() {
            let waits = action == Action::Cancel
                || action == Action::Start && self.position(Action::Stop) < self.position(Action::Start);
            if stored.is_final() || stored == Stored::Stopped && !waits {
                left.resolve(action);
            }
        }
        (left != self).then_some(left)
    }

    /// With every reply old. None if none is new.
    pub fn aged(self) -> Option<Self> {
        let mut aged = self;
        for heard in aged.replies().flatten() {
            heard.is_old = true;
        }
        (aged != self).then_some(aged)
    }

    /// The engine's latest answer to a command.
    pub fn answer(&self, command: Action, to: ReplyTo) -> Option<Answer> {
        let heard = match to {
            ReplyTo::Window => self.window,
            ReplyTo::Request => self.pending[self.position(command)?]?.heard,
        };
        heard.map(|heard| heard.answer)
    }

    /// The owner may have resolved the request meanwhile, and then the answer has nowhere to go.
    pub fn hear(&mut self, command: Action, to: ReplyTo, answer: Answer) {
        let heard = Some(Heard { answer, is_old: false });
        match (to, self.position(command)) {
            (ReplyTo::Window, _) => self.window = heard,
            (ReplyTo::Request, Some(index)) => self.pending[index] = Some(Pending { action: command, heard }),
            (ReplyTo::Request, None) => {}
        }
    }

    pub fn forget_replies(&mut self) {
        for heard in self.replies() {
            *heard = None;
        }
    }

    fn position(&self, action: Action) -> Option<usize> {
        self.pending.iter().flatten().position(|pending| pending.action == action)
    }

    fn replies(&mut self) -> impl Iterator<Item = &mut Option<Heard>> {
        self.pending.iter_mut().flatten().map(|pending| &mut pending.heard).chain([&mut self.window])
    }
}

impl Hash for Requests {
    /// As one word, with three bits for each action and each reply. The search hashes every state that it reaches.
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        let bits =
            |heard: Option<Heard>| heard.map_or(0, |heard| (heard.answer as u64 + 1) << 1 | u64::from(heard.is_old));
        let mut word = bits(self.window);
        for pending in self.pending.iter().flatten() {
            word = word << 6 | (pending.action as u64 + 1) << 3 | bits(pending.heard);
        }
        hasher.write_u64(word);
    }
}
