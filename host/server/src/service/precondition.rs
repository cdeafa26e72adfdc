//! What a caller demands of a subject's revision before its call may commit.

use rollgate::json::{Failure, Kind};

/// The name of the header, and of the `field` in its errors.
pub const IF_MATCH: &str = "If-Match";
/// The name of the header, and of the `field` in its errors.
pub const IF_NONE_MATCH: &str = "If-None-Match";

/// The default demands nothing.
#[derive(Clone, Debug, Default)]
pub struct Precondition {
    /// The subject must be at one of these.
    pub one_of: Option<Revisions>,
    /// The subject must be at none of these.
    pub none_of: Option<Revisions>,
}

/// A set of revisions. A subject that does not exist is at revision 0.
#[derive(Clone, Debug)]
pub enum Revisions {
    /// `*`: every revision of a subject that exists.
    Any,
    /// These alone.
    Listed(Vec<u64>),
}

impl Revisions {
    fn contains(&self, revision: u64) -> bool {
        match self {
            Self::Any => revision > 0,
            Self::Listed(revisions) => revisions.contains(&revision),
        }
    }
}

impl Precondition {
    /// Demands one revision, if one is given.
    pub fn revision(expected: Option<u64>) -> Self {
        Self { one_of: expected.map(|revision| Revisions::Listed(vec![revision])), none_of: None }
    }

    /// Judges the revision that was read.
    ///
    /// # Errors
    /// A conflict. Unless one revision was demanded, its `field` names the header that failed.
    pub fn check(&self, revision: u64) -> Result<(), Failure> {
        let failed = |header: &str| {
            let found = if revision == 0 { "does not exist".into() } else { format!("is at revision {revision}") };
            Failure::new(Kind::Conflict, format!("{header}: the subject {found}")).at(header)
        };
        match &self.one_of {
            Some(Revisions::Listed(listed)) if listed.len() == 1 && listed[0] != revision => {
                let message = format!("the subject is at revision {revision}, not {}", listed[0]);
                Err(Failure::new(Kind::Conflict, message))
            }
            Some(wanted) if !wanted.contains(revision) => Err(failed(IF_MATCH)),
            _ if self.none_of.as_ref().is_some_and(|unwanted| unwanted.contains(revision)) => {
                Err(failed(IF_NONE_MATCH))
            }
            _ => Ok(()),
        }
    }
}
