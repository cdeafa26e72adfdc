//! Rules for supersession that forbid whatever they are asked about, which shows when they are asked.

use rollgate_sdk::supersession::{Violation, rules};

rules!(|_, _| Ok(vec![Violation::new("keep_the_pool", "the pool must stay as it is")]));
