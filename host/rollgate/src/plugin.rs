//! A loaded plugin, and its own unguarded word.

use crate::sandbox::{Compiled, Pace, Program};
use crate::{Cause, Fault, Invalid, Policy, Sandbox, Tunable};
use sha2::{Digest, Sha256};
use std::borrow::Cow;
use std::fmt::{self, Write};
use std::sync::Arc;

const MAX_REASON_BYTES: usize = 64;
const MAX_TEXT_BYTES: usize = 4096;

/// A compiled component of one policy. Cheap to clone, and any thread may call it.
/// Every call gets a fresh instance, so nothing carries over from one to the next.
pub struct Plugin<P> {
    program: Arc<Program<P>>,
    tunables: Arc<[Tunable]>,
    pub(crate) owns_tunables: bool,
    pace: Pace,
}

/// The name of a plugin's bytes: `sha256:` and 64 hex digits.
pub fn digest(bytes: &[u8]) -> String {
    Sha256::digest(bytes).iter().fold(String::from("sha256:"), |mut text, byte| {
        let _ = write!(text, "{byte:02x}");
        text
    })
}

impl<P: Policy> Plugin<P> {
    /// Compiles a component and checks it against the contract. This takes about 0.1 s, so keep the result.
    pub fn load(sandbox: &Sandbox, wasm: &[u8]) -> Result<Self, Fault> {
        Self::from_compiled(Compiled::new(sandbox, wasm)?)
    }

    pub fn builtin(sandbox: &Sandbox) -> Result<Self, Fault> {
        Self::load(sandbox, P::BUILTIN)
    }

    pub(crate) fn from_compiled(compiled: Compiled) -> Result<Self, Fault> {
        Ok(Self {
            program: Arc::new(Program::new(compiled)?),
            tunables: Arc::default(),
            owns_tunables: false,
            pace: Pace::Normal,
        })
    }

    /// The same plugin, given these `settings.custom` entries wherever a snapshot lacks them.
    pub fn with_tunables(&self, tunables: Vec<Tunable>) -> Self {
        Self { tunables: tunables.into(), ..self.clone() }
    }

    /// The same plugin, for callers who did not choose its tunables, as after a swap. If it answers `invalid` for
    /// one of them, that is its own fault and not an error in the caller's snapshot.
    pub fn owning_tunables(&self) -> Self {
        Self { owns_tunables: true, ..self.clone() }
    }

    /// The same plugin bounded by fuel alone, for checks whose result must not depend on load.
    pub fn without_deadline(&self) -> Self {
        self.at(Pace::Unhurried)
    }

    pub(crate) fn at(&self, pace: Pace) -> Self {
        Self { pace, ..self.clone() }
    }

    pub fn digest(&self) -> &str {
        &self.program.digest
    }

    pub fn tunables(&self) -> &[Tunable] {
        &self.tunables
    }

    pub(crate) fn sandbox(&self) -> &Sandbox {
        &self.program.sandbox
    }

    /// What the plugin says, **unguarded**. For tests and checkers; a controller calls [`decide`](Self::decide).
    pub fn ask(&self, snapshot: &P::Snapshot) -> Result<Result<P::Decision, Invalid>, Fault> {
        let reply = self.program.call(&tuned::<P>(snapshot, &self.tunables), self.pace)?;
        let texts = match &reply {
            Ok(decision) => {
                let (reason, message) = P::summary(decision);
                if !P::inner_reasons(decision).chain([reason]).all(is_reason_code) {
                    return Err(Fault::new(
                        Cause::BadResult,
                        "the plugin gave a reason that is not 1 to 64 of a-z0-9_",
                    ));
                }
                [message, ""]
            }
            Err(invalid) => [invalid.field.as_str(), &invalid.problem],
        };
        if texts.iter().any(|text| text.len() > MAX_TEXT_BYTES) {
            return Err(Fault::new(Cause::BadResult, "the plugin gave a message or an `invalid` text over 4 KiB"));
        }
        Ok(reply)
    }
}

/// The snapshot with each of `tunables` that it lacks.
pub(crate) fn tuned<'a, P: Policy>(snapshot: &'a P::Snapshot, tunables: &[Tunable]) -> Cow<'a, P::Snapshot> {
    let mut tuned = Cow::Borrowed(snapshot);
    for tunable in tunables {
        if !P::custom(&tuned).iter().any(|given| given.name == tunable.name) {
            P::custom_mut(tuned.to_mut()).push(tunable.clone());
        }
    }
    tuned
}

fn is_reason_code(reason: &str) -> bool {
    (1..=MAX_REASON_BYTES).contains(&reason.len())
        && reason.bytes().all(|b| matches!(b, b'a'..=b'z' | b'0'..=b'9' | b'_'))
}

impl<P> Clone for Plugin<P> {
    fn clone(&self) -> Self {
        Self {
            program: self.program.clone(),
            tunables: self.tunables.clone(),
            owns_tunables: self.owns_tunables,
            pace: self.pace,
        }
    }
}

impl<P: Policy> fmt::Debug for Plugin<P> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} {}", P::NAME, self.digest())
    }
}
