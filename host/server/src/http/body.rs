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

pub struct Bodies {
    budget: Arc<Semaphore>,
    timeout: Duration,
}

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
        let most = announced.unwrap_or(MAX_DOCUMENT_BYTES);
        if most > MAX_DOCUMENT_BYTES {
            return Err(InputError::TooLarge.into());
        }
        let (mut bytes, mut share) = (Vec::new(), Vec::new());
        while let Some(frame) = body.frame().await {
            let frame = frame.map_err(|error| InputError::Io(std::io::Error::other(error)))?;
            if let Some(data) = frame.data_ref() {
                self.make_room(&mut bytes, &mut share, data.len(), most)?;
                bytes.extend_from_slice(data);
            }
        }
        bytes.shrink_to_fit();
        Ok(Read { bytes: bytes.into(), _share: share })
    }

    fn make_room(
        &self,
        bytes: &mut Vec<u8>,
        share: &mut Vec<OwnedSemaphorePermit>,
        more: usize,
        most: usize,
    ) -> Result<(), Failure> {
        let needed = bytes.len().saturating_add(more);
        if needed > most {
            return Err(InputError::TooLarge.into());
        }
        if needed > bytes.capacity() {
            let capacity = needed.max(bytes.capacity() * 2).min(most);
            if capacity > FREE_BYTES {
                let permit = self.budget.clone().try_acquire_many_owned((capacity - bytes.capacity()) as u32);
                share.push(
                    permit.map_err(|_| Failure::new(Kind::Unavailable, "too many large bodies at once; try again"))?,
                );
            }
            bytes.reserve_exact(capacity - bytes.len());
        }
        Ok(())
    }
}
