//! What must be known of format 1 to leave it behind. Like a migration, this never changes.

use super::sql::Param::{Number, Text};
use super::sql::{Cell, Sql};
use super::{Result, now};
use serde_json::Value;

/// Format 1 did not store a subject's state, but its memory and its last answer tell it.
pub fn fill_in_states(sql: &mut dyn Sql) -> Result<()> {
    let migrated_at = now();
    for mut row in sql.query("SELECT policy, name FROM rollgate_subjects", &[])? {
        let (policy, name) = (row.text()?, row.text()?);
        let memory = document(sql, &policy, &name, "memory")?;
        let answer = document(sql, &policy, &name, "answer")?;
        let (state, reason) = state_and_reason(&policy, &memory, &answer);
        // The state is at least as old as the last call, if the journal still has that.
        sql.execute(
            "UPDATE rollgate_subjects SET state = $3, reason = $4, written_at = $5,
                 since = coalesce((SELECT at FROM rollgate_histories WHERE policy = $1 AND subject = $2), $5)
             WHERE policy = $1 AND name = $2",
            &[Text(&policy), Text(&name), Text(state), Text(reason), Number(migrated_at)],
        )?;
    }
    Ok(())
}

/// Null if it is damaged, so that one subject cannot hold up the migration of the others.
fn document(sql: &mut dyn Sql, policy: &str, subject: &str, name: &str) -> Result<Value> {
    let query = "SELECT content FROM rollgate_documents WHERE policy = $1 AND subject = $2 AND name = $3";
    let row = sql.row(query, &[Text(policy), Text(subject), Text(name)])?;
    let json = row.and_then(|mut row| row.unpacked().ok()).unwrap_or_default();
    Ok(serde_json::from_slice(&json).unwrap_or_default())
}

fn state_and_reason<'a>(policy: &str, memory: &Value, answer: &'a Value) -> (&'static str, &'a str) {
    let mut remembered = memory["compartments"].as_object().into_iter().flatten();
    if policy == "rebaseline" && remembered.any(|(_, compartment)| compartment["state"]["stopped"] == true) {
        return ("stopped", "stopped");
    }
    let parts: Vec<&Value> = match answer["compartments"].as_object() {
        Some(compartments) => compartments.values().collect(),
        None => vec![answer],
    };
    let reasons: Vec<&str> = parts.iter().map(|part| part["decision"]["reason"].as_str().unwrap_or_default()).collect();
    let is_final = |reason: &str| {
        matches!((policy, reason), ("rebaseline", "finished") | ("supersession", "settled") | ("revert-gate", "ended"))
    };
    match reasons.iter().find(|reason| !is_final(reason)) {
        // The memory has no stop, so the rollout was reset after this answer.
        Some(&("stopped" | "failure_threshold_reached")) if policy == "rebaseline" => ("working", "reset"),
        Some(&"registration_stuck") if policy == "supersession" => ("stuck", "registration_stuck"),
        Some(reason) => ("working", reason),
        None => ("settled", reasons.first().copied().unwrap_or_default()),
    }
}

/// How to read a table, and how to write one of its rows to a copy.
struct Table {
    select: &'static str,
    insert: &'static str,
}

/// All but the keys, which no command that reads needs, and the journal, which is copied in pages.
const TABLES: &[Table] = &[
    Table {
        select: "SELECT * FROM rollgate_subjects",
        insert: "INSERT INTO rollgate_subjects VALUES ($1, $2, $3, $4, $5)",
    },
    Table { select: "SELECT * FROM rollgate_shelves", insert: "REPLACE INTO rollgate_shelves VALUES ($1, $2, $3)" },
    Table { select: "SELECT * FROM rollgate_rosters", insert: "INSERT INTO rollgate_rosters VALUES ($1, $2, $3)" },
    Table { select: "SELECT * FROM rollgate_plugins", insert: "INSERT INTO rollgate_plugins VALUES ($1, $2, $3)" },
    Table { select: "SELECT * FROM rollgate_files", insert: "INSERT INTO rollgate_files VALUES ($1, $2, $3)" },
    Table { select: "SELECT * FROM rollgate_verdicts", insert: "INSERT INTO rollgate_verdicts VALUES ($1, $2, $3)" },
];

/// Copies a store of format 1, on either engine, into an empty SQLite store of format 1.
pub fn copy(from: &mut dyn Sql, to: &mut dyn Sql) -> Result<()> {
    for table in TABLES {
        for row in from.query(table.select, &[])? {
            insert(to, table.insert, row.0.as_slice())?;
        }
    }
    loop {
        let last = to.number("SELECT coalesce(max(id), 0) FROM rollgate_journal", &[])?;
        let page = from.query("SELECT * FROM rollgate_journal WHERE id > $1 ORDER BY id LIMIT 256", &[Number(last)])?;
        if page.is_empty() {
            return Ok(());
        }
        for row in page {
            let statement = "INSERT INTO rollgate_journal VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)";
            insert(to, statement, row.0.as_slice())?;
        }
    }
}

fn insert(sql: &mut dyn Sql, statement: &'static str, cells: &[Cell]) -> Result<()> {
    let params: Vec<_> = cells.iter().map(Cell::as_param).collect();
    sql.execute(statement, &params).map(drop)
}
