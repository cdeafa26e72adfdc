//! Rows that leave in the order in which they came: routine calls, and idempotency keys.
//!
//! A running total would be one row that every `apply` locks. So writers only insert. The rows are counted afterwards
//! into *segments* of about equal size, and deleted a segment at a time, which bounds the work of each transaction.

use super::sql::Param::{Number, Text};
use super::sql::Sql;
use super::{HOUR, Result, Store, StoreError};

/// As in the queries below.
const PAGE_ROWS: usize = 1024;
/// More than this is left for the next count.
const MAX_PAGES: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Queue {
    /// A row's position is its id.
    Calls,
    /// A row's position is its time.
    Keys,
}

impl Queue {
    fn name(self) -> &'static str {
        match self {
            Self::Calls => "calls",
            Self::Keys => "keys",
        }
    }

    /// The position and the size of the next rows.
    fn page_query(self) -> &'static str {
        match self {
            // Other sections are not filtered out, or a long run of them would make this a long scan.
            Self::Calls => {
                "SELECT id, CASE WHEN section = 'calls' THEN size ELSE 0 END FROM rollgate_journal
                 WHERE id > $1 ORDER BY id LIMIT 1024"
            }
            // The names are in the row and in its index.
            Self::Keys => {
                "SELECT at, CAST(200 + 2 * (octet_length(subject) + octet_length(name)) + length(answer) AS BIGINT)
                 FROM rollgate_keys WHERE at > $1 ORDER BY at LIMIT 1024"
            }
        }
    }

    fn delete_statement(self) -> &'static str {
        match self {
            Self::Calls => "DELETE FROM rollgate_journal WHERE id BETWEEN $1 AND $2 AND section = 'calls'",
            // This includes any that a clock which is behind has put before the segment.
            Self::Keys => "DELETE FROM rollgate_keys WHERE at <= $2 AND $1 <= $2",
        }
    }
}

#[derive(Clone, Copy)]
struct Segment {
    first: u64,
    last: u64,
    size: u64,
}

/// What a count found.
pub struct Count {
    pub bytes: u64,
    /// False if there are more rows than one count takes on.
    pub is_complete: bool,
}

/// The rows that follow the last segment.
struct Page {
    counted_to: u64,
    /// Those that are ready to be stored.
    segments: Vec<Segment>,
    /// Of the rows that are left.
    rest_bytes: u64,
    is_full: bool,
}

impl Page {
    /// Rows before `expired` are ready even if they do not fill a segment.
    fn read(sql: &mut dyn Sql, queue: Queue, segment_bytes: u64, expired: u64) -> Result<Self> {
        let counted_to = sql.number("SELECT counted_to FROM rollgate_queues WHERE name = $1", &[Text(queue.name())])?;
        let rows = sql.query(queue.page_query(), &[Number(counted_to)])?;
        let is_full = rows.len() == PAGE_ROWS;
        let mut segments = Vec::new();
        let mut previous = None;
        let mut open = Segment { first: counted_to + 1, last: counted_to, size: 0 };
        for mut row in rows {
            let (position, size) = (row.number()?, row.number().unwrap_or(0));
            // A segment is closed only by a later position. So it never splits one, and never holds the newest
            // entry of the journal, whose id SQLite would give out again.
            if open.last >= open.first && position > open.last {
                previous = Some(open);
                if open.size >= segment_bytes || open.last < expired && position >= expired {
                    segments.push(open);
                    open = Segment { first: open.last + 1, last: open.last, size: 0 };
                }
            }
            open = Segment { last: position, size: open.size.saturating_add(size), ..open };
        }
        let mut rest_bytes = open.size;
        let has_expired = open.size > 0 && open.last < expired;
        if has_expired || is_full && segments.is_empty() {
            let closed = previous.filter(|_| !has_expired).unwrap_or(open);
            segments.push(closed);
            rest_bytes -= closed.size;
        }
        Ok(Self { counted_to, segments, rest_bytes, is_full })
    }

    /// Fails with a conflict if another process has counted these rows meanwhile.
    fn store(&self, sql: &mut dyn Sql, queue: Queue) -> Result<()> {
        let counted_to = self.segments.last().map_or(self.counted_to, |segment| segment.last);
        sql.execute_or_conflict(
            "UPDATE rollgate_queues SET counted_to = $3 WHERE name = $1 AND counted_to = $2",
            &[Text(queue.name()), Number(self.counted_to), Number(counted_to)],
        )?;
        for segment in self.segments.iter().filter(|segment| segment.size > 0) {
            sql.execute(
                "INSERT INTO rollgate_segments VALUES ($1, $2, $3, $4)",
                &[Text(queue.name()), Number(segment.first), Number(segment.last), Number(segment.size)],
            )?;
        }
        Ok(())
    }
}

impl Store {
    /// Puts new rows into segments of about `segment_bytes`, and those before the position `expired` into their own.
    pub(super) fn count(&self, queue: Queue, segment_bytes: u64, expired: u64) -> Result<Count> {
        let mut rest = Count { bytes: 0, is_complete: false };
        for _ in 0..MAX_PAGES {
            let page = self.read(|sql| Page::read(sql, queue, segment_bytes, expired))?;
            if !page.segments.is_empty() {
                match self.write(|sql| page.store(sql, queue)) {
                    Err(StoreError::Conflict) => continue,
                    result => result?,
                }
            }
            rest = Count { bytes: page.rest_bytes, is_complete: !page.is_full };
            if rest.is_complete {
                break;
            }
        }
        let query = "SELECT CAST(coalesce(sum(size), 0) AS BIGINT) FROM rollgate_segments WHERE queue = $1";
        let in_segments = self.read(|sql| sql.number(query, &[Text(queue.name())]))?;
        Ok(Count { bytes: in_segments + rest.bytes, ..rest })
    }

    /// Deletes the oldest segment if it ends before the position `before`. Returns its size, or 0 if there is none.
    pub(super) fn delete_oldest(&self, queue: Queue, before: u64) -> Result<u64> {
        let query = "SELECT first_position, last_position, size FROM rollgate_segments
                     WHERE queue = $1 ORDER BY first_position LIMIT 1";
        let Some(mut row) = self.read(|sql| sql.row(query, &[Text(queue.name())]))? else { return Ok(0) };
        let segment = Segment { first: row.number()?, last: row.number()?, size: row.number()? };
        if segment.last >= before {
            return Ok(0);
        }
        self.write(|sql| {
            let delete = "DELETE FROM rollgate_segments WHERE queue = $1 AND first_position = $2";
            if sql.execute(delete, &[Text(queue.name()), Number(segment.first)])? == 1 {
                sql.execute(queue.delete_statement(), &[Number(segment.first), Number(segment.last)])?;
            }
            Ok(segment.size)
        })
    }

    /// After a clock that was far ahead has been put right, new keys would come before the count, and escape it.
    pub(super) fn recount_keys_after_clock_step(&self) -> Result<()> {
        let query = "SELECT counted_to FROM rollgate_queues WHERE name = 'keys'";
        let now = self.now();
        if self.read(|sql| sql.number(query, &[]))? <= now + HOUR {
            return Ok(());
        }
        self.write(|sql| {
            sql.execute("UPDATE rollgate_queues SET counted_to = 0 WHERE name = 'keys'", &[])?;
            sql.execute("DELETE FROM rollgate_segments WHERE queue = 'keys'", &[])?;
            sql.execute("DELETE FROM rollgate_keys WHERE at > $1", &[Number(now + HOUR)]).map(drop)
        })
    }
}
