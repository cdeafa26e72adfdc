//! The store's format. A released migration never changes: add one, and a fixture of the old format.

use super::sql::{Engine, Sql};
use super::{Result, StoreError};

/// Migration N, from 1, makes format N.
pub const MIGRATIONS: &[&str] = &[
    include_str!("format-1.sql"),
    concat!(include_str!("format-2-versions.sql"), include_str!("format-2-subjects.sql")),
];

pub fn migrate(engine: &dyn Engine, sql: &mut dyn Sql, migrations: &[&str]) -> Result<()> {
    let pending = |sql: &mut dyn Sql| {
        let found = engine.format(sql)?;
        let pending = usize::try_from(found).ok().and_then(|done| migrations.get(done..));
        pending.ok_or(StoreError::Newer { found, known: migrations.len() })
    };
    if !pending(sql)?.is_empty() {
        engine.begin_migration(sql)?;
        // Another process may have migrated in the meantime.
        for migration in pending(sql)? {
            sql.batch(&engine.dialect(migration))?;
        }
        engine.set_format(sql, migrations.len())?;
        sql.batch("COMMIT")?;
    }
    engine.adopt(sql)
}
