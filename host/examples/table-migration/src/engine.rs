//! The schema engine: copies `orders` into a stricter table, swaps the two, and can swap them back.
//! Every step is one transaction with the phase that it leads to, so a crash never leaves half of one.

use crate::sql::named;
use rollgate::v2::revert_gate::{Action, Answer, Phase, Reply};
use rusqlite::{Connection, ErrorCode, Result};

/// SQLite cannot make an existing table strict, so it has to be rebuilt.
const NEW_TABLE: &str = "CREATE TABLE orders_new (
    id INTEGER PRIMARY KEY, item TEXT NOT NULL, quantity INTEGER NOT NULL CHECK (quantity > 0)
) STRICT";
const STOP_MIRROR: &str = "DROP TRIGGER mirror_insert; DROP TRIGGER mirror_update; DROP TRIGGER mirror_delete";
/// Rows a transaction, so that the application is never locked out for long.
const CHUNK: usize = 500;

pub struct Progress {
    pub phase: Phase,
    /// Seconds since the cutover.
    pub window_age: Option<u32>,
}

/// Starts the copy.
pub fn begin(db: &Connection) -> Result<()> {
    db.execute_batch("CREATE TABLE engine (phase TEXT NOT NULL, copied_to INTEGER NOT NULL, cut_over_at REAL)")?;
    db.execute("INSERT INTO engine VALUES (?1, ?2, NULL)", (Phase::Running.to_string(), i64::MIN))?;
    db.execute_batch(NEW_TABLE)?;
    mirror(db, "orders_new")
}

pub fn poll(db: &Connection) -> Result<Progress> {
    let query = "SELECT phase, CAST(max(0, unixepoch('subsec') - cut_over_at) AS INTEGER) FROM engine";
    db.query_row(query, [], |row| Ok(Progress { phase: named(row, 0)?, window_age: row.get(1)? }))
}

/// Copies the next chunk, if the copy is running.
pub fn work(db: &mut Connection) -> Result<()> {
    let tx = db.transaction()?;
    if poll(&tx)?.phase != Phase::Running {
        return Ok(());
    }
    let chunk = format!("SELECT * FROM orders WHERE id >= (SELECT copied_to FROM engine) ORDER BY id LIMIT {CHUNK}");
    let phase = match tx.execute(&format!("INSERT OR REPLACE INTO orders_new {chunk}"), []) {
        Ok(CHUNK) => {
            tx.execute(&format!("UPDATE engine SET copied_to = (SELECT max(id) FROM ({chunk}))"), [])?;
            Phase::Running
        }
        Ok(_) => Phase::WaitingForCutover,
        Err(error) if error.sqlite_error_code() == Some(ErrorCode::ConstraintViolation) => {
            eprintln!("engine: a row does not fit the new table: {error}");
            discard(&tx, "orders_new", Phase::Failed)?
        }
        Err(error) => return Err(error),
    };
    tx.execute("UPDATE engine SET phase = ?1", [phase.to_string()])?;
    tx.commit()
}

/// Carries out a command, or says why it cannot.
pub fn send(db: &mut Connection, command: Action) -> Result<Reply> {
    use Phase::*;
    let tx = db.transaction()?;
    let phase = match (command, poll(&tx)?.phase) {
        (Action::Stop, Running | WaitingForCutover) => Stopped,
        (Action::Start, Stopped) => Running,
        (Action::Cancel, Running | WaitingForCutover | Stopped) => discard(&tx, "orders_new", Cancelled)?,
        (Action::Cutover, WaitingForCutover) => cut_over(&tx)?,
        (Action::SkipRevert, RevertWindow) => discard(&tx, "orders_old", Completed)?,
        (Action::Revert, RevertWindow) => {
            tx.execute_batch("DROP TABLE orders; ALTER TABLE orders_old RENAME TO orders")?;
            Reverted
        }
        // A drive repeats a command after a crash, so one that is already carried out is accepted.
        (Action::Stop, Stopped)
        | (Action::Start, Running | WaitingForCutover)
        | (Action::Cancel, Cancelled)
        | (Action::Cutover, RevertWindow | Completed | Reverted)
        | (Action::SkipRevert, Completed)
        | (Action::Revert, Reverted) => return Ok(Reply::new(Answer::Accepted, 0)),
        (_, phase) => {
            let mut refusal = Reply::new(Answer::Refused, 0);
            refusal.message = Some(format!("there is no {command} in the phase {phase}"));
            return Ok(refusal);
        }
    };
    tx.execute("UPDATE engine SET phase = ?1", [phase.to_string()])?;
    tx.commit()?;
    Ok(Reply::new(Answer::Accepted, 0))
}

fn cut_over(db: &Connection) -> Result<Phase> {
    // A writer's `OR IGNORE` also applies inside the triggers, where it can skip a row that does not fit.
    let query = "SELECT (SELECT count(*) FROM orders) - (SELECT count(*) FROM orders_new)";
    let missing: i64 = db.query_row(query, [], |row| row.get(0))?;
    if missing != 0 {
        eprintln!("engine: {missing} rows are missing from the new table");
        return discard(db, "orders_new", Phase::Failed);
    }
    db.execute_batch(STOP_MIRROR)?;
    db.execute_batch(
        "ALTER TABLE orders RENAME TO orders_old;
         ALTER TABLE orders_new RENAME TO orders;
         UPDATE engine SET cut_over_at = unixepoch('subsec')",
    )?;
    // The old table goes on receiving every write, so that a revert loses none.
    mirror(db, "orders_old")?;
    Ok(Phase::RevertWindow)
}

/// Repeats every write to `orders` in the spare table.
fn mirror(db: &Connection, spare: &'static str) -> Result<()> {
    let remove = format!("DELETE FROM {spare} WHERE id = OLD.id;");
    let add =
        format!("DELETE FROM {spare} WHERE id = NEW.id; INSERT INTO {spare} VALUES (NEW.id, NEW.item, NEW.quantity);");
    db.execute_batch(&format!(
        "CREATE TRIGGER mirror_insert AFTER INSERT ON orders BEGIN {add} END;
         CREATE TRIGGER mirror_update AFTER UPDATE ON orders BEGIN {remove} {add} END;
         CREATE TRIGGER mirror_delete AFTER DELETE ON orders BEGIN {remove} END"
    ))
}

fn discard(db: &Connection, spare: &'static str, outcome: Phase) -> Result<Phase> {
    db.execute_batch(&format!("{STOP_MIRROR}; DROP TABLE {spare}"))?;
    Ok(outcome)
}
