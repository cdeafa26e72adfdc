//! An allocator that never frees. An instance lives for one decision, so nothing needs reuse,
//! and the host allocates once for every string of a snapshot.

use core::alloc::{GlobalAlloc, Layout};
use core::arch::wasm32::memory_grow;
use core::cell::Cell;

const PAGE: usize = 64 << 10;
/// Growing costs the host a system call, so memory grows in steps of at least this size.
const STEP: usize = 16 * PAGE;

/// Room for a small decision without growing.
static mut FIRST_BLOCK: [u8; PAGE] = [0; PAGE];

struct Bump {
    next: Cell<usize>,
    end: Cell<usize>,
}

// SAFETY: a plugin has one thread.
unsafe impl Sync for Bump {}

#[global_allocator]
static BUMP: Bump = Bump { next: Cell::new(0), end: Cell::new(0) };

impl Bump {
    #[inline]
    fn take(&self, layout: Layout) -> Option<*mut u8> {
        let start = self.next.get().checked_add(layout.align() - 1)? & !(layout.align() - 1);
        let next = start.checked_add(layout.size())?;
        (next <= self.end.get()).then(|| {
            self.next.set(next);
            start as *mut u8
        })
    }

    #[cold]
    fn refill(&self, layout: Layout) -> Option<*mut u8> {
        if self.end.get() == 0 {
            self.next.set(&raw mut FIRST_BLOCK as usize);
            self.end.set(self.next.get() + PAGE);
        } else {
            let pages = layout.size().checked_add(layout.align())?.max(STEP).div_ceil(PAGE);
            // A refusal is usize::MAX, which overflows.
            let start = memory_grow(0, pages).checked_mul(PAGE)?;
            if start != self.end.get() {
                self.next.set(start);
            }
            self.end.set(start.checked_add(pages * PAGE)?);
        }
        self.take(layout).or_else(|| self.refill(layout))
    }
}

// SAFETY: `take` hands out each address once, aligned, from memory that only this allocator uses.
unsafe impl GlobalAlloc for Bump {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        self.take(layout).or_else(|| self.refill(layout)).unwrap_or_default()
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the same contract as `alloc`. Memory starts as zeroes and is never reused.
        unsafe { self.alloc(layout) }
    }

    #[inline]
    unsafe fn dealloc(&self, _: *mut u8, _: Layout) {}
}
