//! The arithmetic of sharing places.

/// Why a queue gets no place.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Full {
    /// Nor will any other queue.
    Target,
    /// Nor will any other queue of its topic.
    Topic,
    /// Nor will any other queue of its topic, unless its account has been seen to succeed.
    TopicButForSound,
    Queue,
}

/// How many more calls a queue may have, or why it may have none.
pub(crate) type Room = Result<usize, Full>;

/// Whether a call would be the only one in flight for its account and topic.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Call {
    First,
    Further,
}

impl Call {
    /// A first call may go beyond a wider scope's [`share`], into half of what that leaves.
    pub fn share(self, held: usize, free: usize, weight: usize) -> usize {
        let goes_beyond = self == Self::First && free > 1 && held < (2 * weight + 1) * free;
        share(held, free, weight).max(goes_beyond.into())
    }

    /// Only a first call may have one of the `kept` places.
    pub fn room(self, free: usize, kept: usize) -> usize {
        free.saturating_sub(kept).max((self == Self::First).into())
    }

    /// What it means that the call's topic has no room for it.
    pub fn full_topic(self) -> Full {
        match self {
            Self::First => Full::Topic,
            Self::Further => Full::Queue,
        }
    }
}

/// How many places can be taken, one by one, while `held < weight * free`.
pub fn share(held: usize, free: usize, weight: usize) -> usize {
    (weight * free).saturating_sub(held).div_ceil(weight + 1)
}

/// A topic that holds less than an eighth of what is `free` is not what hangs, so one more of its
/// calls may have a place that is kept for sound queues.
pub(super) fn room_of_light_topic(held: usize, free: usize) -> usize {
    usize::from(8 * held < free)
}

/// The least of the rooms, or the reason of the first that has none.
pub(super) fn least(rooms: impl IntoIterator<Item = (usize, Full)>) -> Room {
    let mut least = usize::MAX;
    for (room, reason) in rooms {
        if room == 0 {
            return Err(reason);
        }
        least = least.min(room);
    }
    Ok(least)
}
