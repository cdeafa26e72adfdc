//! What a running case tells of its decisions.

use crate::{Approved, Policy};

/// Is told of each decision, in one line.
pub type Observer<'a> = &'a mut dyn FnMut(&str);

pub fn describe<P: Policy>(approved: &Approved<P>) -> String {
    let (reason, message) = P::summary(approved.decision());
    format!("{reason}: {message}")
}
