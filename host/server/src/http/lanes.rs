use rollgate::json::{Failure, Kind};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::Semaphore;

/// A call that has waited this long is better told to come back.
const MAX_WAIT: Duration = Duration::from_secs(5);

/// Blocking work, so many at a time, behind a bounded queue.
pub struct Lane {
    running: Arc<Semaphore>,
    admitted: Semaphore,
    width: usize,
}

impl Lane {
    pub fn new(width: usize, queue: usize) -> Self {
        Self { running: Arc::new(Semaphore::new(width)), admitted: Semaphore::new(width + queue), width }
    }

    pub fn is_idle(&self) -> bool {
        self.running.available_permits() == self.width
    }

    pub async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce() -> Result<T, Failure> + Send + 'static,
    ) -> Result<T, Failure> {
        let overloaded = || Failure::new(Kind::Unavailable, "too many calls are waiting; try again");
        let _place = self.admitted.try_acquire().map_err(|_| overloaded())?;
        let turn = tokio::time::timeout(MAX_WAIT, self.running.clone().acquire_owned()).await;
        let turn = turn.ok().and_then(Result::ok).ok_or_else(overloaded)?;
        // The work holds the turn, because it goes on even if the caller hangs up.
        let task = tokio::task::spawn_blocking(move || (work(), drop(turn)).0);
        task.await.unwrap_or_else(|error| Err(Failure::new(Kind::Unavailable, error)))
    }
}
