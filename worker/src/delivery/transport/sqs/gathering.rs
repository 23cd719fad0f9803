//! Gathers the messages that are sent at about the same time into one request.
//!
//! The first call makes the request for all. So no task outlives the calls, and nothing is queued.

use super::message::Message;
use crate::delivery::answer::Answer;
use std::{sync::Mutex, time::Duration};
use tokio::sync::{mpsc, oneshot};
use tokio::time::{Instant, timeout};

const MOST_MEMBERS: usize = 10;
/// AWS takes 1 MiB in a request, and other servers this much. A larger message goes alone.
const MOST_BYTES: usize = 256 << 10;
const LONGEST_WAIT: Duration = Duration::from_millis(1);

pub struct Member {
    pub message: Message,
    pub deadline: Instant,
    pub reply: oneshot::Sender<Answer>,
}

#[derive(Default)]
pub struct Gathering(Mutex<Option<Open>>);

/// The request that others may still join. Dropping it lets the request go.
struct Open {
    members: mpsc::UnboundedSender<Member>,
    count: usize,
    bytes: usize,
}

impl Gathering {
    /// The first member of a request gets all its members, and must answer them.
    pub async fn join(&self, member: Member) -> Option<Vec<Member>> {
        let mut joining = self.add(member)?;
        let mut members = Vec::new();
        let _ = timeout(LONGEST_WAIT, receive(&mut joining, &mut members)).await;
        joining.close();
        receive(&mut joining, &mut members).await;
        Some(members)
    }

    /// Returns the members to come, if this one opens a request.
    fn add(&self, member: Member) -> Option<mpsc::UnboundedReceiver<Member>> {
        let mut open = self.0.lock().expect("no holder panics");
        let size = member.message.size;
        let first = match open.take().filter(|it| it.bytes + size <= MOST_BYTES) {
            None => member,
            Some(mut request) => match request.members.send(member) {
                Ok(()) => {
                    request.count += 1;
                    request.bytes += size;
                    *open = Some(request).filter(|it| it.count < MOST_MEMBERS);
                    return None;
                }
                Err(too_late) => too_late.0,
            },
        };
        let (members, joining) = mpsc::unbounded_channel();
        let _ = members.send(first);
        *open = Some(Open {
            members,
            count: 1,
            bytes: size,
        });
        Some(joining)
    }
}

async fn receive(joining: &mut mpsc::UnboundedReceiver<Member>, members: &mut Vec<Member>) {
    while let Some(member) = joining.recv().await {
        members.push(member);
    }
}
