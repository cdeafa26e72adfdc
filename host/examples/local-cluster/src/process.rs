use anyhow::{Context, Result};
use std::process::{Child, Command, ExitStatus, Stdio};

/// A child that is killed, with no chance to tidy up, when this is dropped.
pub struct Process(Child);

impl Process {
    pub fn spawn(command: &mut Command) -> Result<Self> {
        // Everything here is on loopback, where a proxy can only get in the way.
        let child = command.env_remove("HTTPS_PROXY").env_remove("https_proxy").stdin(Stdio::null()).spawn();
        child.map(Self).with_context(|| format!("cannot start {:?}; ./dev installs it", command.get_program()))
    }

    pub(crate) fn ended(&mut self) -> Option<ExitStatus> {
        self.0.try_wait().ok()?
    }

    pub(crate) fn wait(mut self) -> Result<ExitStatus> {
        Ok(self.0.wait()?)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}
