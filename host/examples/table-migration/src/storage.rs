//! The controller's records: the migration's state, who drives it, and the operator's requests.

use crate::engine;
use crate::sql::named;
use rollgate::v2::revert_gate::{Action, State, Status, Verdict};
use rusqlite::{Connection, Result};

/// The rows that a decision is made from.
#[derive(PartialEq)]
pub struct Record {
    pub state: State,
    /// Grows with every claim.
    pub lease: i64,
    /// Oldest first.
    pub pending: Vec<PendingRequest>,
}

#[derive(PartialEq)]
pub struct PendingRequest {
    pub id: i64,
    pub action: Action,
    /// In seconds since the Unix epoch.
    pub asked_at: i64,
}

/// Records a new migration of `orders` and hands it to the engine.
pub fn create(db: &mut Connection) -> Result<()> {
    let tx = db.transaction()?;
    tx.execute_batch(
        "CREATE TABLE migration (state TEXT NOT NULL, lease INTEGER NOT NULL);
         INSERT INTO migration VALUES ('running', 0);
         CREATE TABLE requests (
             id INTEGER PRIMARY KEY, action TEXT NOT NULL, status TEXT NOT NULL DEFAULT 'pending',
             took_effect INTEGER NOT NULL DEFAULT 0, reason TEXT NOT NULL DEFAULT 'waiting', message TEXT,
             asked_at INTEGER NOT NULL DEFAULT (unixepoch())
         );
         CREATE UNIQUE INDEX one_pending_request_per_action ON requests (action) WHERE status = 'pending'",
    )?;
    engine::begin(&tx)?;
    tx.commit()
}

/// Files an operator's request and returns its id. Asking again for what is pending returns the same id.
pub fn request(db: &Connection, action: Action) -> Result<i64> {
    let insert = "INSERT INTO requests (action) VALUES (?1) ON CONFLICT DO UPDATE SET action = action RETURNING id";
    db.query_one(insert, [action.to_string()], |row| row.get(0))
}

pub fn verdict(db: &Connection, request: i64) -> Result<Verdict> {
    db.query_row("SELECT action, status, took_effect, reason, message FROM requests WHERE id = ?1", [request], |row| {
        let mut verdict = Verdict::new(named(row, 0)?, named(row, 1)?, row.get(2)?, row.get::<_, String>(3)?);
        verdict.message = row.get(4)?;
        Ok(verdict)
    })
}

/// Takes the lease from whoever holds it.
pub fn claim(db: &Connection) -> Result<i64> {
    db.query_one("UPDATE migration SET lease = lease + 1 RETURNING lease", [], |row| row.get(0))
}

pub fn read(db: &Connection) -> Result<Record> {
    let (state, lease) =
        db.query_row("SELECT state, lease FROM migration", [], |row| Ok((named(row, 0)?, row.get(1)?)))?;
    let mut query = db.prepare("SELECT id, action, asked_at FROM requests WHERE status = ?1 ORDER BY id")?;
    let pending = query.query_map([Status::Pending.to_string()], |row| {
        Ok(PendingRequest { id: row.get(0)?, action: named(row, 1)?, asked_at: row.get(2)? })
    })?;
    Ok(Record { state, lease, pending: pending.collect::<Result<_>>()? })
}

pub fn write(db: &Connection, state: State, resolved: &[Verdict]) -> Result<()> {
    db.execute("UPDATE migration SET state = ?1", [state.to_string()])?;
    for Verdict { action, status, took_effect, reason, message, .. } in resolved {
        db.execute(
            "UPDATE requests SET status = ?2, took_effect = ?3, reason = ?4, message = ?5
             WHERE action = ?1 AND status = 'pending'",
            (action.to_string(), status.to_string(), took_effect, reason, message),
        )?;
    }
    Ok(())
}

/// Tells the operator why a request is still pending.
pub fn explain(db: &Connection, request: i64, message: &str) -> Result<()> {
    let update = "UPDATE requests SET message = ?2 WHERE id = ?1 AND status = 'pending' AND message IS NOT ?2";
    db.execute(update, (request, message)).map(drop)
}
