//! The latest live snapshots of a slot, which its gate tries on a candidate.

use crate::Policy;
use crate::input::Document;
use crate::json::snapshot_json;
use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

const MAX_SNAPSHOTS: usize = 64;
/// List elements in all snapshots together. The latest snapshot is kept however large it is.
const MAX_ELEMENTS: usize = 200_000;

/// The latest first.
pub struct RecentSnapshots<P: Policy>(Mutex<VecDeque<Arc<P::Snapshot>>>);

impl<P: Policy> RecentSnapshots<P> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    pub fn add(&self, snapshot: Arc<P::Snapshot>) {
        let mut snapshots = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        snapshots.push_front(snapshot);
        let mut elements = 0;
        let within_bounds = snapshots.iter().take(MAX_SNAPSHOTS).take_while(|snapshot| {
            elements += P::elements(snapshot);
            elements <= MAX_ELEMENTS
        });
        let kept = within_bounds.count().max(1);
        snapshots.truncate(kept);
    }

    pub fn documents(&self) -> Vec<Document<'static>> {
        // Callers wait for this lock, so it is not held while the JSON is written.
        let snapshots = self.0.lock().unwrap_or_else(PoisonError::into_inner).clone();
        snapshots.iter().map(|snapshot| snapshot_json::<P>(snapshot)).collect()
    }
}
