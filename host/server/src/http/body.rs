//! Request bodies, bounded in size, in time and in total.

use super::declared::OtherFormat;
use axum::body::{Body, HttpBody};
use axum::extract::{FromRequest, Request};
use bytes::Bytes;
use http_body_util::BodyExt;
use rollgate::input::{InputError, MAX_DOCUMENT_BYTES};
use rollgate::json::{Failure, Kind};
use std::sync::Arc;
use std::time::Duration;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// For all bodies in memory at once.
const BUDGET_BYTES: usize = 256 << 20;
/// A body this small is bounded by the number of connections alone, so large ones cannot crowd it out.
const FREE_BYTES: usize = 64 << 10;
const DRAIN_TIME: Duration = Duration::from_secs(5);

/// A body that is drained if it is dropped early. Closing on a client that is still sending
/// resets the connection, and it would never see why it was refused.
pub struct Unread {
    body: Body,
    other_format: Option<OtherFormat>,
}

impl From<Request> for Unread {
    fn from(request: Request) -> Self {
        Self { other_format: OtherFormat::declared_by(request.headers()), body: request.into_body() }
    }
}

impl<S: Sync> FromRequest<S> for Unread {
    type Rejection = std::convert::Infallible;

    async fn from_request(request: Request, _: &S) -> Result<Self, Self::Rejection> {
        Ok(request.into())
    }
}

impl Drop for Unread {
    fn drop(&mut self) {
        let mut body = std::mem::take(&mut self.body);
        if !body.is_end_stream() {
            tokio::spawn(tokio::time::timeout(
                DRAIN_TIME,
                async move { while let Some(Ok(_)) = body.frame().await {} },
            ));
        }
    }
}

/// Reads the bodies of one server, within one budget of memory.
pub struct Bodies {
    budget: Arc<Semaphore>,
    timeout: Duration,
}

/// A whole body. Its share of the budget is given back when it is dropped.
pub struct Read {
    pub bytes: Bytes,
    _share: Vec<OwnedSemaphorePermit>,
}

impl Read {
    /// Holds the body's share of the budget for as long as `work` runs.
    pub fn with<T>(self, work: impl FnOnce(Bytes) -> T) -> T {
        work(self.bytes)
    }
}

impl Bodies {
    pub fn new(timeout: Duration) -> Self {
        Self { budget: Arc::new(Semaphore::new(BUDGET_BYTES)), timeout }
    }

    pub async fn read(&self, mut unread: Unread) -> Result<Read, Failure> {
        let late = |_| Failure::new(Kind::Unavailable, format!("the body did not arrive within {:?}", self.timeout));
        let read = tokio::time::timeout(self.timeout, self.collect(&mut unread.body)).await.map_err(late)??;
        unread.body = Body::empty();
        if let Some(other_format) = &unread.other_format {
            other_format.refuse_unless_json(&read.bytes)?;
        }
        Ok(read)
    }

    /// Takes room as the bytes arrive, so that a client which only announces a large body holds none.
    async fn collect(&self, body: &mut Body) -> Result<Read, Failure> {
        let announced = body.size_hint().exact().map(|length| length.try_into().unwrap_or(usize::MAX));
        let max_bytes = announced.unwrap_or(MAX_DOCUMENT_BYTES);
        if max_bytes > MAX_DOCUMENT_BYTES {
            return Err(InputError::TooLarge.into());
        }
        let mut buffer = Buffer { bytes: Vec::new(), max_bytes, share: Vec::new() };
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|error| InputError::Io(std::io::Error::other(error)))?;
            if let Some(data) = frame.data_ref() {
                buffer.append(data, &self.budget)?;
            }
        }
        buffer.bytes.shrink_to_fit();
        Ok(Read { bytes: buffer.bytes.into(), _share: buffer.share })
    }
}

/// A body as it arrives.
struct Buffer {
    bytes: Vec<u8>,
    max_bytes: usize,
    /// One permit of the budget for each byte of capacity past the free ones.
    share: Vec<OwnedSemaphorePermit>,
}

impl Buffer {
    fn append(&mut self, data: &[u8], budget: &Arc<Semaphore>) -> Result<(), Failure> {
        let needed = self.bytes.len() + data.len();
        if needed > self.max_bytes {
            return Err(InputError::TooLarge.into());
        }
        if needed > self.bytes.capacity() {
            let capacity = needed.max(self.bytes.capacity() * 2).min(self.max_bytes);
            if capacity > FREE_BYTES {
                let permits = budget.clone().try_acquire_many_owned((capacity - self.bytes.capacity()) as u32);
                let used_up = |_| Failure::new(Kind::Unavailable, "too many large bodies at once; try again");
                self.share.push(permits.map_err(used_up)?);
            }
            self.bytes.reserve_exact(capacity - self.bytes.len());
        }
        self.bytes.extend_from_slice(data);
        Ok(())
    }
}
