//! A cache of the model checker's reports, so that swapping a version in again does not repeat the search.

use super::sql::Param::{Number, Text};
use super::{Result, Store, now};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

impl Store {
    /// A report that cannot be read counts as missing.
    pub(crate) fn model_check<T: DeserializeOwned>(&self, name: &str) -> Result<Option<T>> {
        let row =
            self.read(|sql| sql.row("SELECT report FROM rollgate_model_checks WHERE name = $1", &[Text(name)]))?;
        Ok(row.and_then(|mut row| row.json().ok()))
    }

    /// The latest 256 are kept.
    pub(crate) fn set_model_check(&self, name: &str, report: &impl Serialize) -> Result<()> {
        self.write(|sql| {
            let insert = "INSERT INTO rollgate_model_checks VALUES ($1, $2, $3)
                          ON CONFLICT (name) DO UPDATE SET at = $2, report = $3";
            sql.execute(insert, &[Text(name), Number(now()), Text(&json!(report).to_string())])?;
            let prune = "DELETE FROM rollgate_model_checks
                         WHERE at < (SELECT at FROM rollgate_model_checks ORDER BY at DESC LIMIT 1 OFFSET 255)";
            sql.execute(prune, &[])?;
            Ok(())
        })
    }
}
