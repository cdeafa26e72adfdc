//! What happened, compressed and bounded by size. The oldest entries go first.

use super::blob::pack;
use super::sql::Param::{Bytes, Number, Text};
use super::sql::{Row, Sql};
use super::{Result, Store, StoreError, now};
use serde_json::{Map, Value};

/// Counted for each entry beside its variable parts: the row's other columns, and slack in the database's pages.
const ENTRY_OVERHEAD: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum EntryKind {
    Apply,
    Decide,
    /// A call that the plugin failed.
    Error,
    /// The shadow decided otherwise, or failed.
    Disagreement,
    Reset,
    Swap,
    Shadow,
    Promote,
    Rollback,
    AutoRollback,
    DropShadow,
    /// Another build of Rollgate brought another built-in plugin.
    Upgrade,
}

impl std::str::FromStr for EntryKind {
    type Err = String;

    fn from_str(name: &str) -> std::result::Result<Self, String> {
        Self::ALL
            .iter()
            .copied()
            .find(|kind| kind.name() == name)
            .ok_or_else(|| format!("no kind of entry is {name:?}"))
    }
}

impl EntryKind {
    pub const ALL: &[Self] = &[
        Self::Apply,
        Self::Decide,
        Self::Error,
        Self::Disagreement,
        Self::Reset,
        Self::Swap,
        Self::Shadow,
        Self::Promote,
        Self::Rollback,
        Self::AutoRollback,
        Self::DropShadow,
        Self::Upgrade,
    ];

    /// As stored and printed.
    pub fn name(self) -> &'static str {
        match self {
            Self::Apply => "apply",
            Self::Decide => "decide",
            Self::Error => "error",
            Self::Disagreement => "disagreement",
            Self::Reset => "reset",
            Self::Swap => "swap",
            Self::Shadow => "shadow",
            Self::Promote => "promote",
            Self::Rollback => "rollback",
            Self::AutoRollback => "auto_rollback",
            Self::DropShadow => "drop_shadow",
            Self::Upgrade => "upgrade",
        }
    }

    /// Whether the entry is what the active plugin made of a live snapshot.
    pub fn is_call(self) -> bool {
        matches!(self, Self::Apply | Self::Decide | Self::Error)
    }

    fn shelf(self) -> &'static str {
        if self.is_call() || self == Self::Disagreement { "calls" } else { "changes" }
    }
}

/// What does not apply to an entry is empty or 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Entry {
    /// 0 until it is stored.
    pub id: u64,
    pub at: u64,
    pub kind: EntryKind,
    pub policy: std::borrow::Cow<'static, str>,
    pub subject: String,
    pub revision: u64,
    pub plugin: String,
    pub detail: Map<String, Value>,
    pub snapshot: bytes::Bytes,
    pub answer: bytes::Bytes,
}

impl Entry {
    pub fn new(kind: EntryKind, policy: &'static str, plugin: &str) -> Self {
        Self {
            id: 0,
            at: now(),
            kind,
            policy: policy.into(),
            subject: String::new(),
            revision: 0,
            plugin: plugin.into(),
            detail: Map::new(),
            snapshot: bytes::Bytes::new(),
            answer: bytes::Bytes::new(),
        }
    }

    pub fn with(mut self, name: &str, detail: impl serde::Serialize) -> Self {
        self.detail.insert(name.into(), serde_json::json!(detail));
        self
    }

    fn read(mut row: Row) -> Result<Self> {
        Ok(Self {
            id: row.number()?,
            at: row.number()?,
            kind: row.text()?.parse().map_err(StoreError::Damaged)?,
            policy: row.text()?.into(),
            subject: row.text()?,
            revision: row.number()?,
            plugin: row.text()?,
            detail: row.json()?,
            snapshot: row.unpacked()?.into(),
            answer: row.unpacked()?.into(),
        })
    }
}

/// An entry compressed ahead of its transaction.
pub(super) struct Packed<'a> {
    entry: &'a Entry,
    detail: String,
    snapshot: Vec<u8>,
    answer: Vec<u8>,
    size: u64,
}

pub(super) fn pack_all(entries: &[Entry]) -> Vec<Packed<'_>> {
    let packed = entries.iter().map(|entry| {
        let detail = Value::from(entry.detail.clone()).to_string();
        let (snapshot, answer) = (pack(&entry.snapshot), pack(&entry.answer));
        let size = (ENTRY_OVERHEAD + entry.subject.len() + detail.len() + snapshot.len() + answer.len()) as u64;
        Packed { entry, detail, snapshot, answer, size }
    });
    packed.collect()
}

/// The entries must share a shelf.
pub(super) fn append(sql: &mut dyn Sql, entries: &[Packed]) -> Result<()> {
    let Some(shelf) = entries.first().map(|first| first.entry.kind.shelf()) else { return Ok(()) };
    // This locks the shelf until the commit, so ids are given out in the order of commits.
    let bytes = entries.iter().map(|packed| packed.size).sum();
    sql.execute("UPDATE rollgate_shelves SET used = used + $2 WHERE name = $1", &[Text(shelf), Number(bytes)])?;
    for Packed { entry, detail, snapshot, answer, size } in entries {
        sql.execute(
            "INSERT INTO rollgate_journal (shelf, size, at, kind, policy, subject, revision, plugin, detail, snapshot, answer)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)",
            &[
                Text(shelf),
                Number(*size),
                Number(entry.at),
                Text(entry.kind.name()),
                Text(&entry.policy),
                Text(&entry.subject),
                Number(entry.revision),
                Text(&entry.plugin),
                Text(detail),
                Bytes(snapshot),
                Bytes(answer),
            ],
        )?;
    }
    prune(sql, shelf)
}

/// The shelf must be locked.
fn prune(sql: &mut dyn Sql, shelf: &str) -> Result<()> {
    // Pruning a little more than is needed spares the next few writes from doing it again.
    let excess = "SELECT CASE WHEN used > capacity THEN used - capacity + capacity / 64 ELSE 0 END
                  FROM rollgate_shelves WHERE name = $1";
    let excess = sql.number(excess, &[Text(shelf)])?;
    let (mut freed, mut last) = (0, 0);
    while freed < excess {
        // The newest entry stays, because SQLite would give its id to the next one.
        let oldest = "SELECT id, size FROM rollgate_journal
                      WHERE shelf = $1 AND id > $2 AND id < (SELECT max(id) FROM rollgate_journal) ORDER BY id LIMIT 256";
        let rows = sql.query(oldest, &[Text(shelf), Number(last)])?;
        if rows.is_empty() {
            break;
        }
        for mut row in rows {
            if freed < excess {
                last = row.number()?;
                freed += row.number()?;
            }
        }
    }
    if freed > 0 {
        sql.execute("DELETE FROM rollgate_journal WHERE shelf = $1 AND id <= $2", &[Text(shelf), Number(last)])?;
        sql.execute("UPDATE rollgate_shelves SET used = used - $2 WHERE name = $1", &[Text(shelf), Number(freed)])?;
    }
    Ok(())
}

/// Empty text matches anything.
#[derive(Clone, Copy, Default)]
pub struct Filter<'a> {
    pub policy: &'a str,
    pub subject: &'a str,
    pub kind: Option<EntryKind>,
}

#[derive(Clone, Copy)]
pub enum Order {
    /// Oldest first, from this id on.
    From(u64),
    NewestFirst,
}

macro_rules! page {
    ($rest:literal) => {
        concat!(
            "SELECT id, at, kind, policy, subject, revision, plugin, detail, snapshot, answer FROM rollgate_journal
             WHERE $1 IN ('', policy) AND $2 IN ('', subject) AND $3 IN ('', kind) AND id BETWEEN $4 AND $5 ",
            $rest
        )
    };
}

impl Store {
    /// Records calls that no commit depends on. Returns how many were left out because the
    /// journal could not hold them together with the later ones.
    pub fn record(&self, entries: &[Entry]) -> Result<usize> {
        let mut packed = pack_all(entries);
        self.write(|sql| {
            let mut room = sql.number("SELECT capacity FROM rollgate_shelves WHERE name = 'calls'", &[])?;
            packed.reverse();
            packed.retain(|packed| room.checked_sub(packed.size).map(|left| room = left).is_some());
            packed.reverse();
            append(sql, &packed)?;
            Ok(entries.len() - packed.len())
        })
    }

    /// Holds for every writer of this store until it is set again.
    pub fn set_journal_limit(&self, bytes: u64) -> Result<()> {
        self.write(|sql| {
            sql.execute("UPDATE rollgate_shelves SET capacity = $1 WHERE name = 'calls'", &[Number(bytes)])?;
            prune(sql, "calls")
        })
    }

    /// The bytes that recorded calls take, and may take.
    pub fn journal_size(&self) -> Result<(u64, u64)> {
        let row = self.read(|sql| sql.row("SELECT used, capacity FROM rollgate_shelves WHERE name = 'calls'", &[]))?;
        row.map_or(Ok((0, 0)), |mut row| Ok((row.number()?, row.number()?)))
    }

    /// The entries that exist now, read a few at a time.
    pub fn journal<'a>(&'a self, filter: Filter<'a>, order: Order) -> Result<impl Iterator<Item = Result<Entry>> + 'a> {
        let mut last = self.read(|sql| sql.number("SELECT coalesce(max(id), 0) FROM rollgate_journal", &[]))?;
        let (query, mut first) = match order {
            Order::From(first) => (page!("ORDER BY id LIMIT 32"), first),
            Order::NewestFirst => (page!("ORDER BY id DESC LIMIT 32"), 0),
        };
        let mut page = Vec::new().into_iter();
        let kind = filter.kind.map_or("", EntryKind::name);
        Ok(std::iter::from_fn(move || {
            if page.len() == 0 {
                let params = [Text(filter.policy), Text(filter.subject), Text(kind), Number(first), Number(last)];
                match self.read(|sql| sql.query(query, &params)) {
                    Ok(rows) => page = rows.into_iter(),
                    Err(error) => return Some(Err(error)),
                }
            }
            Some(Entry::read(page.next()?).inspect(|entry| match order {
                Order::From(_) => first = entry.id + 1,
                Order::NewestFirst => last = entry.id - 1,
            }))
        }))
    }
}
