//! One line of a trace or a timeline.

use crate::property::{Breach, Kind};
use crate::text::printable;
use serde::Serialize;
use std::fmt;

/// The lane of the decisions, which every world lists in [`World::LANES`](crate::World::LANES).
pub const PLUGIN_LANE: &str = "plugin";
/// The lane of what the checker itself has to say.
pub const CHECKER_LANE: &str = "checker";

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Event {
    pub lane: &'static str,
    pub mark: Mark,
    pub text: String,
    /// A decision's reason, a correction's id, or the name of a property.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
    /// A decision's message.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Mark {
    Plain,
    Fault,
    Decision,
    Corrected,
    Refused,
    Broken,
    Settled,
}

impl Event {
    pub fn new(lane: &'static str, mark: Mark, text: impl Into<String>) -> Self {
        Self { lane, mark, text: text.into(), code: None, message: None }
    }

    pub fn with_code(self, code: &str) -> Self {
        Self { code: Some(code.into()), ..self }
    }
}

impl From<Breach> for Event {
    fn from(breach: Breach) -> Self {
        let event = match breach.kind {
            Kind::Refusal | Kind::Rules => Self::new(PLUGIN_LANE, Mark::Refused, breach.description),
            Kind::Safety | Kind::Liveness => Self::new(CHECKER_LANE, Mark::Broken, breach.description),
        };
        event.with_code(&breach.property)
    }
}

impl fmt::Display for Event {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { lane, text, .. } = self;
        let code = self.code.as_deref().unwrap_or_default();
        let line = match self.mark {
            Mark::Plain => format!("{lane}: {text}"),
            Mark::Fault => format!("{lane}: {text} (fault)"),
            Mark::Decision => format!("{lane}: {text} [{code}]"),
            Mark::Corrected => format!("CORRECTED {code}: {text}"),
            Mark::Refused => format!("REFUSED {code}: {text}"),
            Mark::Broken => format!("BROKEN {code}: {text}"),
            Mark::Settled => format!("SETTLED {code}: {text}"),
        };
        f.write_str(&printable(&line))
    }
}
