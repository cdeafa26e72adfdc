//! What `apply` remembers, by number. It is kept as JSON, as a store keeps it.

use foldhash::fast::RandomState;
use indexmap::IndexSet;
use rollgate::Policy;

/// A subject's [`Policy::Memory`]. Memories with equal JSON have equal ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MemoryId(u32);

impl MemoryId {
    /// The memory of a subject before its first call.
    pub const NEW: Self = Self(0);
}

/// The JSON of every memory but [`MemoryId::NEW`].
#[derive(Default)]
pub struct Memories(IndexSet<Box<[u8]>, RandomState>);

impl Memories {
    pub fn load<P: Policy>(&self, id: MemoryId) -> serde_json::Result<P::Memory> {
        match id.0.checked_sub(1) {
            None => Ok(P::Memory::default()),
            Some(index) => serde_json::from_slice(&self.0[index as usize]),
        }
    }

    pub fn store<P: Policy>(&mut self, memory: &P::Memory) -> serde_json::Result<MemoryId> {
        let json = serde_json::to_vec(memory)?;
        if json == serde_json::to_vec(&P::Memory::default())? {
            return Ok(MemoryId::NEW);
        }
        let (index, _) = self.0.insert_full(json.into());
        Ok(MemoryId(index as u32 + 1))
    }
}
