use super::sql::{Cell, Engine, Param, Row, Sql, signed};
use super::{Missing, Result, StoreError};
use rusqlite::types::{Assign, ValueRef};
use rusqlite::{CachedStatement, Connection, ErrorCode, ToSql, params_from_iter};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// "RGat", in the file's header.
const APPLICATION_ID: u64 = 0x5247_6174;
const BUSY_TIMEOUT: Duration = Duration::from_secs(5);

pub struct Sqlite {
    /// None for a missing file that is treated as empty.
    path: Option<PathBuf>,
    name: String,
}

impl Sqlite {
    pub fn new(path: &Path, missing: Missing) -> Result<Self> {
        let name = path.display().to_string();
        // With `./` in front, SQLite does not read `:memory:` or `file:` as anything but a name.
        let path = Some(Path::new(".").join(path));
        match std::fs::metadata(&name) {
            // SQLite would take a one-byte file for an empty database, and overwrite it.
            Ok(file) if !file.is_file() || (1..512).contains(&file.len()) => Err(StoreError::Foreign(name)),
            Err(error) if error.kind() == std::io::ErrorKind::NotFound && missing == Missing::TreatAsEmpty => {
                Ok(Self { path: None, name })
            }
            _ => Ok(Self { path, name }),
        }
    }
}

impl From<rusqlite::Error> for StoreError {
    fn from(error: rusqlite::Error) -> Self {
        match error.sqlite_error_code() {
            Some(ErrorCode::DatabaseCorrupt) => Self::Damaged(error.to_string()),
            Some(ErrorCode::SystemIoFailure) => Self::Failed(format!("{error}; is the disk full?")),
            _ => Self::Failed(error.to_string()),
        }
    }
}

impl Engine for Sqlite {
    fn connect(&self) -> Result<Box<dyn Sql>> {
        let connection = self.path.as_ref().map_or_else(Connection::open_in_memory, Connection::open)?;
        connection.busy_timeout(BUSY_TIMEOUT)?;
        connection.set_prepared_statement_cache_capacity(64);
        match connection.execute_batch("PRAGMA synchronous = FULL; PRAGMA journal_size_limit = 4194304") {
            Err(error) if error.sqlite_error_code() == Some(ErrorCode::NotADatabase) => {
                Err(StoreError::Foreign(self.name.clone()))
            }
            result => Ok(result.map(|()| Box::new(connection))?),
        }
    }

    fn begin(&self) -> &'static str {
        "BEGIN IMMEDIATE"
    }

    fn dialect(&self, ddl: &str) -> String {
        ddl.replace("{bytes}", "BLOB").replace("{serial}", "INTEGER PRIMARY KEY")
    }

    fn format(&self, sql: &mut dyn Sql) -> Result<i64> {
        let query = "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
                     FROM pragma_application_id, pragma_user_version";
        let header =
            sql.row(query, &[])?.map(|mut row| Ok::<_, StoreError>((row.number()?, row.number()?, row.number()?)));
        match header.transpose()? {
            Some((APPLICATION_ID, format @ 1.., _)) => Ok(format as i64),
            Some((0, 0, 0)) => Ok(0),
            _ => Err(StoreError::Foreign(self.name.clone())),
        }
    }

    fn begin_migration(&self, sql: &mut dyn Sql) -> Result<()> {
        sql.batch(self.begin())
    }

    fn set_format(&self, sql: &mut dyn Sql, format: usize) -> Result<()> {
        sql.batch(&format!("PRAGMA application_id = {APPLICATION_ID}; PRAGMA user_version = {format}"))
    }

    fn adopt(&self, sql: &mut dyn Sql) -> Result<()> {
        // This one statement does not wait for a lock by itself.
        let began = Instant::now();
        loop {
            match sql.batch("PRAGMA journal_mode = WAL") {
                Err(StoreError::Failed(why)) if why.contains("locked") && began.elapsed() < BUSY_TIMEOUT => {
                    std::thread::sleep(Duration::from_millis(5));
                }
                result => return result,
            }
        }
    }
}

impl ToSql for Param<'_> {
    fn to_sql(&self, assign: Assign) -> rusqlite::Result<()> {
        match *self {
            Self::Number(number) => signed(number).to_sql(assign),
            Self::Text(text) => text.to_sql(assign),
            Self::Bytes(bytes) => bytes.to_sql(assign),
        }
    }
}

/// SQLite numbers `$N` by first use, and `?N` by N.
fn prepare<'a>(connection: &'a Connection, statement: &str) -> rusqlite::Result<CachedStatement<'a>> {
    connection.prepare_cached(&statement.replace('$', "?"))
}

impl Sql for Connection {
    fn query(&mut self, query: &'static str, params: &[Param]) -> Result<Vec<Row>> {
        let mut statement = prepare(self, query)?;
        let columns = statement.column_count();
        let rows = statement.query_map(params_from_iter(params), |row| {
            let cells = (0..columns).map(|i| match row.get_ref(i)? {
                ValueRef::Integer(number) => Ok(Cell::Number(number)),
                ValueRef::Text(_) => row.get(i).map(Cell::Text),
                _ => row.get(i).map(Cell::Bytes),
            });
            Ok(Row(cells.collect::<rusqlite::Result<Vec<_>>>()?.into_iter()))
        })?;
        Ok(rows.collect::<rusqlite::Result<_>>()?)
    }

    fn execute(&mut self, statement: &'static str, params: &[Param]) -> Result<u64> {
        Ok(prepare(self, statement)?.execute(params_from_iter(params))? as u64)
    }

    fn batch(&mut self, statements: &str) -> Result<()> {
        Ok(self.execute_batch(statements)?)
    }

    fn is_closed(&self) -> bool {
        false
    }
}
