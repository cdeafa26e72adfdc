//! The blocking `postgres` crate has no timeouts, and would hang for ever on a frozen server.
//! So each connection drives the async client on a small runtime of its own.

use super::sql::{Cell, Engine, Param, Row, Sql, signed};
use super::{Result, StoreError, tls};
use std::collections::HashMap;
use std::error::Error;
use std::time::Duration;
use tokio::runtime::Runtime;
use tokio_postgres::types::{ToSql, Type};
use tokio_postgres::{Client, Config, Statement};
use tokio_postgres_rustls::MakeRustlsConnect;

const TIMEOUT: Duration = Duration::from_secs(5);

pub struct Postgres {
    config: Config,
    tls: MakeRustlsConnect,
}

impl Postgres {
    pub fn new(url: &str) -> Result<Self> {
        let (url, tls) = tls::configure(url)?;
        // The parser's own message could quote a piece of the password.
        let unreadable = "the URL is not postgres://USER:PASSWORD@HOST:PORT/DATABASE?OPTION=VALUE, percent-encoded";
        let mut config: Config = url.parse().map_err(|_| StoreError::Address(unreadable))?;
        if let (None, Ok(password)) = (config.get_password(), std::env::var("PGPASSWORD")) {
            config.password(password);
        }
        if config.get_application_name().is_none() {
            config.application_name("rollgate");
        }
        Ok(Self { config, tls })
    }
}

fn wait<T>(runtime: &Runtime, call: impl Future<Output = std::result::Result<T, tokio_postgres::Error>>) -> Result<T> {
    match runtime.block_on(async { tokio::time::timeout(TIMEOUT, call).await }) {
        Ok(Ok(value)) => Ok(value),
        Ok(Err(error)) => {
            let cause = error.source().map(|cause| format!(": {cause}")).unwrap_or_default();
            Err(StoreError::Failed(format!("PostgreSQL: {error}{cause}")))
        }
        Err(_) => Err(StoreError::Failed(format!("PostgreSQL did not answer within {TIMEOUT:?}"))),
    }
}

impl Engine for Postgres {
    fn connect(&self) -> Result<Box<dyn Sql>> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| StoreError::Failed(error.to_string()))?;
        let (client, connection) = wait(&runtime, self.config.connect(self.tls.clone()))?;
        runtime.spawn(connection);
        let mut session = Session { client, statements: HashMap::new(), runtime };
        // A replica that freezes in a transaction must not hold its locks against the others.
        session.batch("SET idle_in_transaction_session_timeout = '4s'; SET statement_timeout = '5s'")?;
        Ok(Box::new(session))
    }

    fn begin(&self) -> &'static str {
        "BEGIN ISOLATION LEVEL READ COMMITTED"
    }

    fn dialect(&self, ddl: &str) -> String {
        ddl.replace("{bytes}", "BYTEA").replace("{serial}", "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY")
    }

    fn format(&self, sql: &mut dyn Sql) -> Result<i64> {
        let exists =
            "SELECT count(*) FROM pg_tables WHERE tablename = 'rollgate_format' AND schemaname = current_schema()";
        if sql.number(exists, &[])? == 0 {
            return Ok(0);
        }
        Ok(sql.number("SELECT format FROM rollgate_format", &[])? as i64)
    }

    fn begin_migration(&self, sql: &mut dyn Sql) -> Result<()> {
        sql.batch(&format!("{}; SELECT pg_advisory_xact_lock(hashtext('rollgate_format'))", self.begin()))
    }

    fn set_format(&self, sql: &mut dyn Sql, format: usize) -> Result<()> {
        sql.batch(&format!(
            "CREATE TABLE IF NOT EXISTS rollgate_format (format BIGINT PRIMARY KEY);
             DELETE FROM rollgate_format;
             INSERT INTO rollgate_format VALUES ({format})"
        ))
    }
}

struct Session {
    client: Client,
    statements: HashMap<&'static str, Statement>,
    runtime: Runtime,
}

type Bound<'a> = Box<dyn ToSql + Sync + 'a>;

impl Session {
    fn prepare<'a>(&mut self, text: &'static str, params: &[Param<'a>]) -> Result<(Statement, Vec<Bound<'a>>)> {
        let typed = params.iter().map(|param| match *param {
            Param::Number(number) => (Type::INT8, Box::new(signed(number)) as Bound),
            Param::Text(text) => (Type::TEXT, Box::new(text) as Bound),
            Param::Bytes(bytes) => (Type::BYTEA, Box::new(bytes) as Bound),
        });
        let (types, values): (Vec<_>, Vec<_>) = typed.unzip();
        if !self.statements.contains_key(text) {
            self.statements.insert(text, wait(&self.runtime, self.client.prepare_typed(text, &types))?);
        }
        Ok((self.statements[text].clone(), values))
    }
}

impl Sql for Session {
    fn query(&mut self, query: &'static str, params: &[Param]) -> Result<Vec<Row>> {
        let (statement, values) = self.prepare(query, params)?;
        let values: Vec<_> = values.iter().map(|value| &**value as _).collect();
        let convert = |row: &tokio_postgres::Row| {
            let cells = row.columns().iter().enumerate().map(|(i, column)| match *column.type_() {
                Type::INT8 => row.try_get(i).map(Cell::Number),
                Type::TEXT => row.try_get(i).map(Cell::Text),
                _ => row.try_get(i).map(Cell::Bytes),
            });
            cells.collect::<std::result::Result<Vec<_>, _>>().map(|cells| Row(cells.into_iter()))
        };
        wait(&self.runtime, async { self.client.query(&statement, &values).await?.iter().map(convert).collect() })
    }

    fn execute(&mut self, statement: &'static str, params: &[Param]) -> Result<u64> {
        let (statement, values) = self.prepare(statement, params)?;
        wait(&self.runtime, self.client.execute_raw(&statement, values.iter().map(|value| &**value)))
    }

    fn batch(&mut self, statements: &str) -> Result<()> {
        wait(&self.runtime, self.client.batch_execute(statements))
    }

    fn is_closed(&self) -> bool {
        self.client.is_closed()
    }
}
