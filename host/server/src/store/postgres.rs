//! PostgreSQL as a store. docs/postgres.md says which of libpq's options are supported.

mod certificates;
mod connect;
mod errors;
mod options;
mod session;
mod syntax;
mod tls;

use super::Result;
use super::sql::{Engine, Sql};
use connect::Connector;
use errors::refusal;
use session::{STATEMENT_TIMEOUT, Session};
use std::time::Duration;

/// A replica that freezes in a transaction must not hold its locks against the others.
const BEGIN: &str = "BEGIN ISOLATION LEVEL READ COMMITTED;
                     SET LOCAL idle_in_transaction_session_timeout = '4s';
                     SET LOCAL statement_timeout = '5s'";

/// A migration may have to index a whole journal.
const MIGRATION_TIMEOUT: Duration = Duration::from_secs(600);

/// New tables must go beside the store's others, which need not be in the first schema of the search path.
const ENTER_THE_STORES_SCHEMA: &str = "SELECT set_config('search_path', relnamespace::regnamespace::text, true)
                                       FROM pg_class WHERE oid = to_regclass('rollgate_format')";

/// Schemas with a store that this role misses only because the default search path begins with the role's own name.
const STORES_OF_OTHER_ROLES: &str = "
    SELECT schemaname::text FROM pg_tables
    WHERE tablename = 'rollgate_format'
      AND NOT schemaname = ANY (current_schemas(false))
      AND (schemaname = tableowner OR current_schema() = current_user)
      AND (SELECT source FROM pg_settings WHERE name = 'search_path') = 'default'";

pub struct Postgres(Connector);

impl Postgres {
    /// Reads a URL or `name=value` pairs, and the `PG` variables. It does not connect yet.
    pub fn new(address: &str) -> Result<Self> {
        Connector::new(address).map(Self)
    }
}

impl Engine for Postgres {
    fn connect(&self) -> Result<Box<dyn Sql>> {
        Ok(Box::new(Session::open(&self.0)?))
    }

    fn begin(&self) -> &'static str {
        BEGIN
    }

    fn dialect(&self, ddl: &str) -> String {
        ddl.replace("{bytes}", "BYTEA")
            .replace("{no_bytes}", "''")
            .replace("{serial}", "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY")
    }

    fn format(&self, sql: &mut dyn Sql) -> Result<i64> {
        // This reads the catalog itself, since a cached lookup could miss a table that another replica has just made.
        let on_the_search_path = "SELECT count(*) FROM pg_tables
                                  WHERE tablename = 'rollgate_format' AND schemaname = ANY (current_schemas(false))";
        if sql.number(on_the_search_path, &[])? > 0 {
            return Ok(sql.number("SELECT format FROM rollgate_format", &[])? as i64);
        }
        match sql.row(STORES_OF_OTHER_ROLES, &[])? {
            Some(mut row) => Err(refusal(format!(
                "the database has a store in the schema {:?}, which this role does not search or may not use. \
                 Set search_path to that schema to share the store, or to another to make a second one",
                row.text()?
            ))),
            None => Ok(0),
        }
    }

    fn begin_migration(&self, sql: &mut dyn Sql) -> Result<()> {
        sql.set_timeout(MIGRATION_TIMEOUT);
        sql.batch(&format!(
            "{BEGIN};
             SET LOCAL statement_timeout = {};
             SELECT pg_advisory_xact_lock(hashtext('rollgate_format'));
             {ENTER_THE_STORES_SCHEMA}",
            MIGRATION_TIMEOUT.as_millis()
        ))
    }

    fn set_format(&self, sql: &mut dyn Sql, format: usize) -> Result<()> {
        sql.batch(&format!(
            "CREATE TABLE IF NOT EXISTS rollgate_format (format BIGINT PRIMARY KEY);
             DELETE FROM rollgate_format;
             INSERT INTO rollgate_format VALUES ({format})"
        ))
    }

    fn adopt(&self, sql: &mut dyn Sql) -> Result<()> {
        sql.set_timeout(STATEMENT_TIMEOUT);
        Ok(())
    }
}
