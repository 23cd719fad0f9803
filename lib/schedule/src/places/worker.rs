//! A worker's own places.
//!
//! It has twice its `concurrency`. Calls that hang would keep those until their timeout, so each
//! stalled call adds a spare place, up to as many again. Spare places are not for what has stalled.

use super::share::{Call, Full, Room, least, room_of_light_topic, share};
use super::{Applicant, Places, Standing};

/// A half, three quarters and five sixths of the places.
const QUEUE_WEIGHT: usize = 1;
const SCOPE_WEIGHT: usize = 3;
const SOUND_TOPIC_WEIGHT: usize = 5;
/// One in so many places is kept: a usual one for first calls, and a spare one for sound queues.
const KEPT: usize = 8;

impl Places<'_> {
    pub(super) fn usual_room(&self, applicant: &Applicant) -> Room {
        let call = applicant.call;
        let places = self.usual_places();
        let free = places.saturating_sub(self.total());
        let share_of = |holder| call.share(self.held_here(holder), free, SCOPE_WEIGHT);
        least([
            (free, Full::Target),
            (share_of(&applicant.topic), call.full_topic()),
            (share_of(&applicant.owner), Full::Queue),
            (share(applicant.calls, free, QUEUE_WEIGHT), Full::Queue),
            (call.room(free, places / KEPT), Full::Queue),
        ])
    }

    /// A queue that is not sound may hang too, so it gets one call to show that it does not.
    pub(super) fn spare_room(&self, applicant: &Applicant) -> Room {
        let places = self.usual_places() + self.spare_places();
        let free = places.saturating_sub(self.total());
        let share_of = |holder, weight| share(self.held_here(holder), free, weight);
        let of_sound = least([
            (free, Full::Target),
            (share_of(&applicant.topic, SOUND_TOPIC_WEIGHT), Full::Topic),
            (share_of(&applicant.owner, SCOPE_WEIGHT), Full::Queue),
            (share(applicant.calls, free, QUEUE_WEIGHT), Full::Queue),
        ])?;
        if applicant.standing == Standing::Sound {
            return Ok(of_sound);
        }
        let of_topic = share_of(&applicant.topic, SCOPE_WEIGHT);
        let unkept = Call::Further.room(free, places / KEPT);
        let kept = room_of_light_topic(self.held_here(&applicant.topic), free);
        least([
            (of_topic.min(unkept.max(kept)), Full::TopicButForSound),
            (usize::from(applicant.calls == 0), Full::Queue),
        ])
    }

    fn usual_places(&self) -> usize {
        2 * self.limits.concurrency
    }

    pub(super) fn spare_places(&self) -> usize {
        let stalled = self.stalled.get_or_init(|| self.held.stalled(self.now));
        self.usual_places().min(*stalled)
    }
}
