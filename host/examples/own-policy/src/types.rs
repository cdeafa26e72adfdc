//! The types of guests/retention/retention.wit, field for field and in its order.
//! Wasmtime checks them against every component that is loaded.

use rollgate::Tunable;
use rollgate::schemars::JsonSchema;
use rollgate::wasmtime::component::{ComponentType, Lift, Lower};
use serde::{Deserialize, Serialize};

// The derives expand to paths in these two crates.
use rollgate::{schemars, wasmtime};

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, ComponentType, Lower)]
#[component(record)]
#[serde(deny_unknown_fields)]
pub struct Settings {
    /// No backup younger than this is deleted. Default 7.
    #[component(name = "keep-days")]
    pub keep_days: Option<u32>,
    pub custom: Vec<Tunable>,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, ComponentType, Lower)]
#[component(record)]
#[serde(deny_unknown_fields)]
pub struct Backup {
    pub id: String,
    /// When it was taken, counted as `today` is.
    pub day: u32,
    /// Whether a trial restore has succeeded.
    pub restorable: bool,
}

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema, ComponentType, Lower)]
#[component(record)]
#[serde(deny_unknown_fields)]
pub struct Snapshot {
    /// Days since 1970.
    pub today: u32,
    pub backups: Vec<Backup>,
    pub settings: Settings,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema, ComponentType, Lift)]
#[component(record)]
#[serde(deny_unknown_fields)]
pub struct Decision {
    pub delete: Vec<String>,
    pub reason: String,
    pub message: String,
}
