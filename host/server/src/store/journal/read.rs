//! Reading the journal.

use crate::store::entry::{Entry, EntryKind, Section};
use crate::store::sql::Param::{Number, Text};
use crate::store::sql::Row;
use crate::store::{Result, Store, StoreError, blob, delta, histories};

/// Which entries to read. The default, and empty text, match anything.
#[derive(Clone, Copy, Debug, Default)]
pub struct Filter<'a> {
    /// The policy's name.
    pub policy: &'a str,
    /// The subject's name.
    pub subject: &'a str,
    /// The kind of entry.
    pub kind: Option<EntryKind>,
    /// Leave out routine calls.
    pub only_turning_points: bool,
}

/// In which order to read.
#[derive(Clone, Copy, Debug)]
pub enum Order {
    /// Oldest first, from this id on.
    From(u64),
    /// From the newest entry back.
    NewestFirst,
}

macro_rules! select_entries {
    ($($rest:literal),*) => {
        concat!(
            "SELECT id, at, kind, policy, subject, revision, plugin, section, detail, answer, base, snapshot
             FROM rollgate_journal ",
            $($rest),*
        )
    };
}

macro_rules! select_page {
    ($order:literal) => {
        select_entries!(
            "WHERE $1 IN ('', policy) AND $2 IN ('', subject) AND $3 IN ('', kind) AND section <> $4
             AND id BETWEEN $5 AND $6 ",
            $order,
            " LIMIT 32"
        )
    };
}

/// Turns rows into entries. Neighbours often share a base, so it keeps the last.
struct Unpacker<'a> {
    store: &'a Store,
    base_id: u64,
    /// None if that entry has been deleted.
    base: Option<Vec<u8>>,
}

impl<'a> Unpacker<'a> {
    fn new(store: &'a Store) -> Self {
        Self { store, base_id: 0, base: None }
    }

    /// The row's id has been read from it.
    fn entry(&mut self, id: u64, row: Row) -> Result<Entry> {
        self.fields(id, row).map_err(|error| match error {
            StoreError::Damaged(problem) => StoreError::UnreadableEntry { id, problem },
            other => other,
        })
    }

    fn fields(&mut self, id: u64, mut row: Row) -> Result<Entry> {
        Ok(Entry {
            id,
            at: row.number()?,
            kind: row.text()?.parse().map_err(StoreError::Damaged)?,
            policy: row.text()?.into(),
            subject: row.text()?,
            revision: row.number()?,
            plugin: row.text()?,
            is_turning_point: row.text()? != Section::Calls.name(),
            detail: row.json()?,
            answer: row.unpacked()?.into(),
            snapshot: self.snapshot(row.number()?, &row.bytes()?)?.into(),
        })
    }

    fn snapshot(&mut self, base_id: u64, stored: &[u8]) -> Result<Vec<u8>> {
        if base_id == 0 {
            return blob::unpack(stored);
        }
        if base_id != self.base_id {
            let query = "SELECT snapshot FROM rollgate_journal WHERE id = $1";
            let row = self.store.read(|sql| sql.row(query, &[Number(base_id)]))?;
            self.base = row.map(|mut row| row.unpacked()).transpose()?;
            self.base_id = base_id;
        }
        self.base.as_ref().map_or(Ok(Vec::new()), |base| delta::decode(base, stored))
    }
}

/// The entries between two ids, a page at a time.
struct Entries<'a> {
    unpacker: Unpacker<'a>,
    filter: Filter<'a>,
    order: Order,
    first: u64,
    last: u64,
    page: std::vec::IntoIter<Row>,
    has_failed: bool,
}

impl Entries<'_> {
    fn next_entry(&mut self) -> Result<Option<Entry>> {
        if self.page.len() == 0 {
            self.page = self.next_page()?.into_iter();
        }
        let Some(mut row) = self.page.next() else { return Ok(None) };
        let id = row.number()?;
        match self.order {
            Order::From(_) => self.first = id + 1,
            Order::NewestFirst => self.last = id - 1,
        }
        self.unpacker.entry(id, row).map(Some)
    }

    fn next_page(&self) -> Result<Vec<Row>> {
        let query = match self.order {
            Order::From(_) => select_page!("ORDER BY id"),
            Order::NewestFirst => select_page!("ORDER BY id DESC"),
        };
        let Filter { policy, subject, kind, only_turning_points } = self.filter;
        let kind = kind.map_or("", EntryKind::name);
        let left_out = if only_turning_points { Section::Calls.name() } else { "" };
        let params = [Text(policy), Text(subject), Text(kind), Text(left_out), Number(self.first), Number(self.last)];
        self.unpacker.store.read(|sql| sql.query(query, &params))
    }
}

impl Iterator for Entries<'_> {
    type Item = Result<Entry>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.has_failed {
            return None;
        }
        let next = self.next_entry();
        self.has_failed = next.as_ref().is_err_and(|error| !matches!(error, StoreError::UnreadableEntry { .. }));
        next.transpose()
    }
}

impl Store {
    /// The entries that exist now, read a few at a time.
    ///
    /// # Errors
    /// If the store fails, here or for an item, which is then the last. An entry that is damaged gives
    /// [`StoreError::UnreadableEntry`] in its place, and the others follow.
    pub fn journal<'a>(&'a self, filter: Filter<'a>, order: Order) -> Result<impl Iterator<Item = Result<Entry>> + 'a> {
        let last = self.read(|sql| sql.number("SELECT coalesce(max(id), 0) FROM rollgate_journal", &[]))?;
        let first = match order {
            Order::From(first) => first,
            Order::NewestFirst => 0,
        };
        let page = Vec::new().into_iter();
        Ok(Entries { unpacker: Unpacker::new(self), filter, order, first, last, page, has_failed: false })
    }

    /// The entry with this id, if the journal still has it.
    ///
    /// # Errors
    /// If the store fails or the entry is damaged.
    pub fn entry(&self, id: u64) -> Result<Option<Entry>> {
        let Some(mut row) = self.read(|sql| sql.row(select_entries!("WHERE id = $1"), &[Number(id)]))? else {
            return Ok(None);
        };
        Unpacker::new(self).entry(row.number()?, row).map(Some)
    }

    /// The bytes that turning points and routine calls take, and may take.
    ///
    /// # Errors
    /// If the store fails.
    pub fn journal_size(&self) -> Result<(u64, u64)> {
        let query = "SELECT CAST(
                         (SELECT coalesce(sum(size), 0) FROM rollgate_segments WHERE queue = 'calls')
                         + (SELECT coalesce(sum(size), 0) FROM rollgate_journal WHERE section = 'calls'
                            AND id > (SELECT counted_to FROM rollgate_queues WHERE name = 'calls'))
                     AS BIGINT), journal_bytes FROM rollgate_limits";
        self.read(|sql| {
            let mut row = sql.only_row(query, &[])?;
            Ok((row.number()? + histories::total_bytes(sql)?, row.number()?))
        })
    }
}
