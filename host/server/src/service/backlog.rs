use crate::store::lock;
use std::sync::Mutex;

/// Work for a background thread, bounded by size. Adding never waits and wakes nobody: the
/// thread comes by on its own, which spares every call a system call.
pub struct Backlog<T> {
    items: Mutex<(Vec<T>, usize)>,
    max_bytes: usize,
}

impl<T> Backlog<T> {
    pub fn new(max_bytes: usize) -> Self {
        Self { items: Mutex::new((Vec::new(), 0)), max_bytes }
    }

    /// False if there is no room. The last item may overshoot, so that a large one has its turn too.
    pub fn push(&self, item: T, bytes: usize) -> bool {
        let (items, held) = &mut *lock(&self.items);
        let has_room = *held < self.max_bytes;
        if has_room {
            items.push(item);
            *held += bytes;
        }
        has_room
    }

    pub fn take(&self) -> Vec<T> {
        std::mem::take(&mut *lock(&self.items)).0
    }
}
