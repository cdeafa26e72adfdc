//! One connection. The blocking `postgres` crate has no timeouts, and would hang for ever on a frozen server, so each
//! session drives the async client on a small runtime of its own.
//!
//! A session leaves nothing behind between transactions, neither a setting nor a named statement, because a pooler
//! may give each transaction another backend.

use super::connect::{Connected, Connector};
use super::errors::describe;
use crate::store::sql::{Cell, Param, Row, Sql, signed};
use crate::store::{Result, StoreError};
use std::time::Duration;
use tokio::runtime::Runtime;
use tokio::time::timeout;
use tokio_postgres::types::{ToSql, Type};

pub const STATEMENT_TIMEOUT: Duration = Duration::from_secs(5);
const CANCEL_TIMEOUT: Duration = Duration::from_millis(500);

pub struct Session {
    connected: Connected,
    statement_timeout: Duration,
    runtime: Runtime,
}

impl Session {
    pub fn open(connector: &Connector) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(|error| StoreError::Failed(error.to_string()))?;
        match runtime.block_on(connector.connect()) {
            Ok(connected) => Ok(Self { connected, statement_timeout: STATEMENT_TIMEOUT, runtime }),
            Err(error) => {
                // Dropping it would wait for a name lookup that hangs.
                runtime.shutdown_background();
                Err(error)
            }
        }
    }

    fn wait<T>(&self, statement: impl Future<Output = std::result::Result<T, tokio_postgres::Error>>) -> Result<T> {
        self.runtime.block_on(async {
            let Ok(result) = timeout(self.statement_timeout, statement).await else {
                // A backend that waits for a lock does not notice that its client has gone. They would pile up.
                let Connected { client, tls } = &self.connected;
                let _ = timeout(CANCEL_TIMEOUT, client.cancel_token().cancel_query(tls.clone())).await;
                return Err(StoreError::Failed(format!(
                    "PostgreSQL did not answer within {:?}",
                    self.statement_timeout
                )));
            };
            result.map_err(|error| StoreError::Failed(format!("PostgreSQL: {}", describe(&error))))
        })
    }
}

/// The values of a statement's parameters, each with its type.
struct Arguments<'a>(Vec<(Box<dyn ToSql + Sync + 'a>, Type)>);

impl<'a> Arguments<'a> {
    fn new(params: &[Param<'a>]) -> Self {
        let typed = |param: &Param<'a>| -> (Box<dyn ToSql + Sync + 'a>, Type) {
            match *param {
                Param::Number(number) => (Box::new(signed(number)), Type::INT8),
                Param::Text(text) => (Box::new(text), Type::TEXT),
                Param::Bytes(bytes) => (Box::new(bytes), Type::BYTEA),
            }
        };
        Self(params.iter().map(typed).collect())
    }

    fn borrowed(&self) -> Vec<(&(dyn ToSql + Sync), Type)> {
        self.0.iter().map(|(value, kind)| (&**value as _, kind.clone())).collect()
    }
}

fn convert(row: &tokio_postgres::Row) -> std::result::Result<Row, tokio_postgres::Error> {
    let mut cells = Vec::new();
    for (position, column) in row.columns().iter().enumerate() {
        cells.push(match *column.type_() {
            Type::INT8 => Cell::Number(row.try_get(position)?),
            Type::TEXT => Cell::Text(row.try_get(position)?),
            _ => Cell::Bytes(row.try_get(position)?),
        });
    }
    Ok(Row(cells.into_iter()))
}

impl Sql for Session {
    fn query(&mut self, query: &'static str, params: &[Param]) -> Result<Vec<Row>> {
        let arguments = Arguments::new(params);
        self.wait(async {
            self.connected.client.query_typed(query, &arguments.borrowed()).await?.iter().map(convert).collect()
        })
    }

    fn execute(&mut self, statement: &'static str, params: &[Param]) -> Result<u64> {
        self.wait(self.connected.client.execute_typed(statement, &Arguments::new(params).borrowed()))
    }

    fn batch(&mut self, statements: &str) -> Result<()> {
        self.wait(self.connected.client.batch_execute(statements))
    }

    fn is_closed(&self) -> bool {
        self.connected.client.is_closed()
    }

    fn set_timeout(&mut self, timeout: Duration) {
        self.statement_timeout = timeout;
    }
}
