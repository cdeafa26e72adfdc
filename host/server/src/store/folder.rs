//! What became of the files in the servers' plugin folders.

use super::sql::Param::Text;
use super::sql::Sql;
use super::{Result, Store};
use rollgate::swap::Digest;
use schemars::JsonSchema;
use serde::Serialize;

/// A file whose present content the gate refused.
#[derive(Clone, Debug, PartialEq, Serialize, JsonSchema)]
pub struct RefusedFile {
    /// Its name in the folder.
    pub name: String,
    /// Why it was refused.
    pub refusal: String,
}

/// Gives a version the highest number. The latest 1,024 admissions are kept.
pub(super) fn record_admission(sql: &mut dyn Sql, fingerprint: &Digest) -> Result<()> {
    sql.execute(
        "INSERT INTO rollgate_folder_admissions
         VALUES ($1, (SELECT coalesce(max(number), 0) + 1 FROM rollgate_folder_admissions))
         ON CONFLICT (fingerprint) DO UPDATE SET number = excluded.number",
        &[Text(fingerprint.as_str())],
    )?;
    let prune = "DELETE FROM rollgate_folder_admissions
                 WHERE number <= (SELECT max(number) FROM rollgate_folder_admissions) - 1024";
    sql.execute(prune, &[])?;
    Ok(())
}

impl Store {
    /// The number of a version's latest admission from any server's folder. Later admissions have higher numbers.
    pub(crate) fn folder_admission(&self, fingerprint: &Digest) -> Result<Option<u64>> {
        let query = "SELECT number FROM rollgate_folder_admissions WHERE fingerprint = $1";
        let row = self.read(|sql| sql.row(query, &[Text(fingerprint.as_str())]))?;
        row.map(|mut row| row.number()).transpose()
    }

    pub(crate) fn refused_files(&self) -> Result<Vec<RefusedFile>> {
        let rows = self.read(|sql| sql.query("SELECT name, refusal FROM rollgate_refused_files ORDER BY name", &[]))?;
        rows.into_iter().map(|mut row| Ok(RefusedFile { name: row.text()?, refusal: row.text()? })).collect()
    }

    pub(crate) fn refuse_file(&self, name: &str, refusal: &str) -> Result<()> {
        // A refusal can quote a plugin, and PostgreSQL's text cannot hold a NUL.
        let refusal = refusal.replace('\0', "\\0");
        let insert = "INSERT INTO rollgate_refused_files VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET refusal = $2";
        self.write(|sql| sql.execute(insert, &[Text(name), Text(&refusal)]))?;
        Ok(())
    }

    /// Forgets the refusal of each file for which `is_outdated` holds of its name.
    pub(crate) fn forget_refusals(&self, is_outdated: impl Fn(&str) -> bool) -> Result<()> {
        for file in self.refused_files()?.iter().filter(|file| is_outdated(&file.name)) {
            self.write(|sql| sql.execute("DELETE FROM rollgate_refused_files WHERE name = $1", &[Text(&file.name)]))?;
        }
        Ok(())
    }

    /// Returns how often `server` has begun to examine this content before, and never finished.
    pub(crate) fn begin_examination(&self, server: &str, fingerprint: &Digest) -> Result<u64> {
        let count = "INSERT INTO rollgate_examinations VALUES ($1, $2, 1) ON CONFLICT (server, fingerprint)
                     DO UPDATE SET begun = rollgate_examinations.begun + 1 RETURNING begun - 1";
        self.write(|sql| sql.number(count, &[Text(server), Text(fingerprint.as_str())]))
    }

    /// Content that one server has examined to the end is harmless for all.
    pub(crate) fn finish_examination(&self, fingerprint: &Digest) -> Result<()> {
        let delete = "DELETE FROM rollgate_examinations WHERE fingerprint = $1";
        self.write(|sql| sql.execute(delete, &[Text(fingerprint.as_str())]))?;
        Ok(())
    }
}
