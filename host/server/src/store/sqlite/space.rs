//! How far a SQLite file may grow. SQLite needs room even to delete, so a store that filled its volume would stay full.

use super::connection::beside;
use crate::store::Result;
use crate::store::sql::{Space, Sql};
use std::path::Path;

const MAX_RESERVE: u64 = 16 << 20;

/// What bounds the file: its volume, and the process's limit on the size of a file.
struct Bounds {
    free_on_volume: u64,
    largest_file: u64,
    reserve: u64,
}

impl Bounds {
    fn of(path: &Path) -> std::io::Result<Self> {
        let volume = rustix::fs::statvfs(path)?;
        let largest_file = rlimit::Resource::FSIZE.get_soft()?;
        // A volume without a size, such as ramfs, reports no blocks at all.
        let bytes = |blocks: u64| if volume.f_blocks == 0 { u64::MAX } else { blocks.saturating_mul(volume.f_frsize) };
        let reserve = MAX_RESERVE.min(bytes(volume.f_blocks) / 2).min(largest_file / 4);
        Ok(Self { free_on_volume: bytes(volume.f_bavail), largest_file, reserve })
    }
}

/// The size at which the write-ahead log is emptied into the file. The log lives in the reserve.
pub fn log_bytes(path: &Path) -> Result<u64> {
    Ok(Bounds::of(path)?.reserve / 4)
}

pub fn measure(path: &Path, sql: &mut dyn Sql) -> Result<Space> {
    let query = "SELECT page_count * page_size, freelist_count * page_size
                 FROM pragma_page_count, pragma_freelist_count, pragma_page_size";
    let mut pages = sql.only_row(query, &[])?;
    // The file has this size once the log has been emptied into it.
    let (size, free_in_file) = (pages.number()?, pages.number()?);
    let on_disk = path.metadata()?.len() + beside(path, "-wal")?.metadata()?.len();
    let Bounds { free_on_volume, largest_file, reserve } = Bounds::of(path)?;
    let growth = free_on_volume.saturating_add(on_disk).min(largest_file).saturating_sub(size);
    Ok(Space {
        reserve,
        room: free_in_file + growth.saturating_sub(reserve),
        utmost: free_in_file + growth.saturating_sub(reserve / 2),
    })
}
