//! Which keys are known to have signed which plugins.

use super::sql::Param::{Number, Text};
use super::{DAY, Result, Store};
use crate::source::{Fetched, Keys, PublicKey};
use rollgate::swap::Digest;

impl Store {
    /// Notes signatures that have been checked. They are kept for as long as the bytes are, and for a day at least.
    ///
    /// # Errors
    /// If the store fails.
    pub fn record_signers(&self, fetched: &Fetched) -> Result<()> {
        let (digest, now) = (Digest::of(&fetched.wasm), self.now());
        for signer in fetched.signers.iter().map(PublicKey::fingerprint) {
            self.write(|sql| {
                sql.execute(
                    "INSERT INTO rollgate_signatures VALUES ($1, $2, $3)
                     ON CONFLICT (digest, signer) DO UPDATE SET at = $3",
                    &[Text(digest.as_str()), Text(signer.as_str()), Number(now)],
                )?;
                sql.execute(
                    "DELETE FROM rollgate_signatures WHERE at < $1 AND digest NOT IN (SELECT digest FROM rollgate_plugins)",
                    &[Number(now.saturating_sub(DAY))],
                )
            })?;
        }
        Ok(())
    }

    /// Whether one of `keys` is known to have signed these bytes.
    pub(crate) fn is_signed(&self, digest: &Digest, keys: &Keys) -> Result<bool> {
        let query = "SELECT signer FROM rollgate_signatures WHERE digest = $1";
        let rows = self.read(|sql| sql.query(query, &[Text(digest.as_str())]))?;
        let signers: Vec<String> = rows.into_iter().map(|mut row| row.text()).collect::<Result<_>>()?;
        Ok(keys.iter().any(|key| signers.contains(&key.fingerprint().to_string())))
    }
}
