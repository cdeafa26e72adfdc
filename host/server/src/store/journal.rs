//! Writing the journal: what happened, compressed and bounded by size.

mod packed;
mod read;
mod record;

pub(super) use packed::{Packed, pack_all};
pub use read::{Filter, Order};

use super::entry::Section;
use super::sql::Param::{Bytes, Number, Text};
use super::sql::Sql;
use super::{Limits, Result, histories};
use std::collections::BTreeMap;

/// Adds entries in the caller's transaction. It locks the histories that they add to, and nothing else.
pub(super) fn append(sql: &mut dyn Sql, entries: &[Packed]) -> Result<()> {
    // In the order of their names, so that two writers cannot deadlock.
    let mut added = BTreeMap::new();
    let mut has_change = false;
    for packed in entries {
        let entry = packed.entry;
        let size = if packed.has_lost_base(sql)? { insert(sql, &Packed::whole(entry))? } else { insert(sql, packed)? };
        match entry.section() {
            Section::Calls => {}
            Section::Turns => added.entry((&entry.policy, &entry.subject)).or_insert((entry.at, 0)).1 += size,
            Section::Changes => has_change = true,
        }
    }
    for ((policy, subject), (at, size)) in added {
        histories::add(sql, policy, subject, size, at)?;
    }
    if has_change { prune_changes(sql) } else { Ok(()) }
}

/// Returns the entry's size.
fn insert(sql: &mut dyn Sql, packed: &Packed) -> Result<u64> {
    let entry = packed.entry;
    sql.execute(
        "INSERT INTO rollgate_journal
             (section, size, at, kind, policy, subject, revision, plugin, detail, snapshot, answer, base, base_of)
         VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13)",
        &[
            Text(entry.section().name()),
            Number(packed.size()),
            Number(entry.at),
            Text(entry.kind.name()),
            Text(&entry.policy),
            Text(&entry.subject),
            Number(entry.revision),
            Text(&entry.plugin),
            Text(&packed.detail),
            Bytes(&packed.snapshot),
            Bytes(&packed.answer),
            Number(packed.base),
            Text(&packed.base_of),
        ],
    )?;
    Ok(packed.size())
}

/// Keeps the latest changes of plugin that fit their room, and always the very latest.
fn prune_changes(sql: &mut dyn Sql) -> Result<()> {
    let prune = "DELETE FROM rollgate_journal WHERE section = 'changes'
                 AND id < (SELECT max(id) FROM rollgate_journal) AND id <= (
                     SELECT max(id) FROM (
                         SELECT id, sum(size) OVER (ORDER BY id DESC) AS size_from_here
                         FROM rollgate_journal WHERE section = 'changes'
                     ) AS changes WHERE size_from_here > $1)";
    sql.execute(prune, &[Number(Limits::CHANGE_BYTES)]).map(drop)
}
