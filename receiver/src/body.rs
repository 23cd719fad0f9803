//! Reading a body within the process's memory, before anything is known of its sender.

use bytes::Bytes;
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use std::{sync::Arc, time::Duration};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::timeout;

/// Up to this size a body is bounded by the number of connections, so it always has room.
const FREE: usize = 16 << 10;
const SMALL: usize = 1 << 20;
const ROOM_FOR_SMALL: usize = 24 << 20;
const ROOM_FOR_LARGE: usize = 52 << 20;
const WAIT_FOR_ROOM: Duration = Duration::from_millis(1500);
const READ_TIME: Duration = Duration::from_secs(20);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unread {
    TooLarge,
    NoRoom,
    TooSlow,
    Broken,
}

/// The memory that bodies may take, from their first byte to their commit.
pub struct Room {
    small: Arc<Semaphore>,
    large: Arc<Semaphore>,
}

/// A body's share of the room, which is given back when this is dropped.
#[derive(Default)]
pub struct Place(Option<OwnedSemaphorePermit>);

impl Room {
    pub fn new() -> Self {
        Self {
            small: Arc::new(Semaphore::new(ROOM_FOR_SMALL)),
            large: Arc::new(Semaphore::new(ROOM_FOR_LARGE)),
        }
    }

    /// Takes no room until the first bytes have really come: announcing a size is free.
    pub async fn read(&self, body: &mut Incoming, limit: usize) -> Result<(Bytes, Place), Unread> {
        let announced =
            body.size_hint().exact().map(|size| usize::try_from(size).unwrap_or(usize::MAX));
        if announced.is_some_and(|size| size > limit) {
            return Err(Unread::TooLarge);
        }
        let read = async {
            let (mut buffer, mut place) = (Vec::new(), Place::default());
            while let Some(frame) = body.frame().await {
                let Ok(data) = frame.map_err(|_| Unread::Broken)?.into_data() else { continue };
                if announced == Some(data.len()) {
                    return Ok((data, place));
                }
                let size = buffer.len() + data.len();
                if size > limit {
                    return Err(Unread::TooLarge);
                }
                if size > buffer.capacity() {
                    let doubled =
                        size.max(buffer.capacity() * 2).max(FREE).min(announced.unwrap_or(limit));
                    let capacity = self.grow(&mut place, doubled, announced).await?;
                    buffer.reserve_exact(capacity - buffer.len());
                }
                buffer.extend_from_slice(&data);
            }
            Ok((buffer.into(), place))
        };
        timeout(READ_TIME, read).await.unwrap_or(Err(Unread::TooSlow))
    }

    /// Returns the capacity that there is room for. A small body pays as it arrives, so that crowding
    /// small ones out takes real bytes. A large one waits for all of its room: were it to wait while
    /// holding a part, many could wait for each other.
    async fn grow(
        &self,
        place: &mut Place,
        capacity: usize,
        announced: Option<usize>,
    ) -> Result<usize, Unread> {
        if capacity <= FREE {
            return Ok(capacity);
        }
        let whole = announced.unwrap_or(capacity);
        if whole <= SMALL
            && let Ok(share) = self.small.clone().try_acquire_many_owned(capacity as u32)
        {
            place.0 = Some(share);
            return Ok(capacity);
        }
        let was_large =
            place.0.take_if(|share| Arc::ptr_eq(share.semaphore(), &self.large)).is_some();
        let patience = if was_large { Duration::ZERO } else { WAIT_FOR_ROOM };
        let share = timeout(patience, self.large.clone().acquire_many_owned(whole as u32)).await;
        place.0 = Some(share.ok().and_then(Result::ok).ok_or(Unread::NoRoom)?);
        Ok(whole)
    }
}

/// Reads and drops the rest of a refused body. Were the connection closed instead, the reset could
/// destroy the answer before the sender has read it.
pub fn discard(mut body: Incoming) {
    if !body.is_end_stream() {
        tokio::spawn(timeout(
            READ_TIME,
            async move { while let Some(Ok(_)) = body.frame().await {} },
        ));
    }
}
