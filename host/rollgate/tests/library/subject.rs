//! One subject, driven through `apply` in JSON as the sidecar drives it.

use rollgate::Timestamp;
use rollgate::input::Document;
use rollgate::json::{AnyPlugin, Applied, Failure};
use serde_json::Value;

pub struct Subject {
    plugin: AnyPlugin,
    pub memory: Option<Vec<u8>>,
}

pub struct Tick(pub Applied);

impl Subject {
    pub fn new(plugin: impl Into<AnyPlugin>) -> Self {
        Self { plugin: plugin.into(), memory: None }
    }

    pub fn try_apply(&mut self, seconds: u64, body: &Value) -> Result<Tick, Failure> {
        self.apply_with(&self.plugin.at(Timestamp::from_seconds(seconds)), body)
    }

    #[track_caller]
    pub fn apply_with_no_time(&mut self, body: &Value) -> Tick {
        self.apply_with(&self.plugin.clone(), body).unwrap()
    }

    fn apply_with(&mut self, plugin: &AnyPlugin, body: &Value) -> Result<Tick, Failure> {
        let body = Document::json(body.to_string().into_bytes());
        let applied = plugin.apply(&body, self.memory.as_deref(), 1)?;
        self.memory = Some(applied.memory.clone());
        Ok(Tick(applied))
    }

    #[track_caller]
    pub fn apply(&mut self, seconds: u64, body: &Value) -> Tick {
        self.try_apply(seconds, body).unwrap()
    }
}

impl Tick {
    pub fn answer(&self) -> Value {
        serde_json::from_slice(&self.0.json).unwrap()
    }

    pub fn decision(&self) -> Value {
        self.answer()["decision"].take()
    }

    /// As the plugin saw it.
    pub fn snapshot(&self) -> Value {
        serde_json::from_slice(&self.0.parts[0].snapshot).unwrap()
    }

    pub fn signals(&self) -> &[&str] {
        &self.0.parts[0].answer.signals
    }
}
