//! The store's format. A released migration never changes: add one, and a fixture of the old format.

use super::sql::{Engine, Sql};
use super::{Result, StoreError, format_1};

/// The step from one format to the next.
#[derive(Clone, Copy)]
pub struct Migration {
    pub statements: &'static str,
    /// What SQL cannot do, after the statements and in their transaction.
    pub finish: fn(&mut dyn Sql) -> Result<()>,
}

/// Migration N, from 1, makes format N.
pub const MIGRATIONS: &[Migration] = &[
    Migration { statements: include_str!("format-1.sql"), finish: |_| Ok(()) },
    Migration {
        statements: concat!(
            include_str!("format-2-versions.sql"),
            include_str!("format-2-subjects.sql"),
            include_str!("format-2-shipping.sql")
        ),
        finish: format_1::fill_in_states,
    },
];

/// The store's format, or 0 if the database is yet to become a store. Writes nothing.
///
/// # Errors
/// [`StoreError::Newer`] if `migrations` do not reach it.
pub fn format(engine: &dyn Engine, sql: &mut dyn Sql, migrations: &[Migration]) -> Result<usize> {
    let found = engine.format(sql)?;
    let known = usize::try_from(found).ok().filter(|found| *found <= migrations.len());
    known.ok_or(StoreError::Newer { found, known: migrations.len() })
}

/// Runs the migrations that the store lacks, all or none.
pub fn migrate(engine: &dyn Engine, sql: &mut dyn Sql, migrations: &[Migration]) -> Result<()> {
    if format(engine, sql, migrations)? == migrations.len() {
        return Ok(());
    }
    engine.begin_migration(sql)?;
    // Another process may have migrated in the meantime.
    for migration in &migrations[format(engine, sql, migrations)?..] {
        sql.batch(&engine.dialect(migration.statements))?;
        (migration.finish)(sql)?;
    }
    engine.set_format(sql, migrations.len())?;
    sql.batch("COMMIT")
}
