//! The places of `maxConcurrency`, which all workers share. Nothing goes beyond them, so the last are
//! kept from what is likeliest to hang.

use super::share::{Call, Full, Room, least, room_of_light_topic, share};
use super::{Applicant, Places, Standing};
use crate::held::Holder;

/// Three quarters, seven eighths and fifteen sixteenths of the places.
const REPLAY_WEIGHT: usize = 3;
const ACCOUNT_WEIGHT: usize = 7;
const TOPIC_WEIGHT: usize = 15;
/// What is not sound gets seven eighths for its topic.
const UNPROVEN_TOPIC_WEIGHT: usize = 7;
/// One in so many places is kept for first calls.
const KEPT_FOR_FIRST: usize = 32;
/// One in so many is kept from all that fail, first calls too.
const KEPT_FROM_FAILING: usize = 4;

/// The places that are kept from the further calls of queues that are not sound.
fn kept_for_sound(limit: usize) -> usize {
    (limit / 4).max(2).min(limit / 2)
}

impl Places<'_> {
    pub(super) fn room_in_target(&self, applicant: &Applicant, is_spare: bool) -> Room {
        let limit = self.state.max_concurrency;
        let free = self.free_in_target();
        let of_worker = match self.state.rivals {
            0 => limit,
            // Calls that have stalled cannot be left to another worker, however fair that would be.
            rivals => limit.div_ceil(rivals + 1) + self.spare_places(),
        };
        let account_limit = self.limits.account_concurrency;
        let of_account = account_limit.map_or(free, |account_limit| {
            account_limit.saturating_sub(self.held_by_all(&applicant.owner))
        });
        let room = least([
            (free, Full::Target),
            (of_worker.saturating_sub(self.total()), Full::Target),
            (of_account, Full::Queue),
        ])?;
        let lets_one_take_all = account_limit.is_some_and(|it| it >= limit);
        match lets_one_take_all {
            true => Ok(room),
            false => Ok(room.min(self.share_of_target(applicant, is_spare)?)),
        }
    }

    fn share_of_target(&self, applicant: &Applicant, is_spare: bool) -> Room {
        let (call, limit) = (applicant.call, self.state.max_concurrency);
        let free = self.free_in_target();
        let is_sound = applicant.standing == Standing::Sound;
        if free == 1 && self.is_full_of_strangers() {
            let gets_it = is_sound && self.room_before_last(applicant) > 0;
            return gets_it.then_some(1).ok_or(Full::Queue);
        }
        let share_of = |holder, weight| call.share(self.held_by_all(holder), free, weight);
        let of_replays = match applicant.is_replay {
            true => share_of(&Holder::Replays, REPLAY_WEIGHT),
            false => free,
        };
        // With no other account to leave places to, each topic gets its first call.
        let is_owed_one = applicant.is_only_owner && call == Call::First;
        let of_account = share_of(&applicant.owner, ACCOUNT_WEIGHT).max(is_owed_one.into());
        let has_calls = applicant.calls > 0 || applicant.is_called_elsewhere;
        let unkept_for_sound = Call::Further.room(free, kept_for_sound(limit));
        let unkept_for_first = call.room(free, limit / KEPT_FOR_FIRST);
        let unkept = if !is_sound && is_spare {
            let of_topic = room_of_light_topic(self.held_by_all(&applicant.topic), free);
            (unkept_for_sound.max(of_topic), Full::TopicButForSound)
        } else if !is_sound && !applicant.is_replay {
            // Of the calls that it asks for at once, only the first may have a kept place.
            let first = usize::from(!has_calls).min(unkept_for_first);
            (unkept_for_sound.max(first), Full::Queue)
        } else {
            (unkept_for_first, Full::Queue)
        };
        let of_failing = match applicant.standing {
            Standing::Failing => self.room_for_failing(),
            _ => free,
        };
        least([
            (share_of(&applicant.topic, TOPIC_WEIGHT), call.full_topic()),
            (of_account, Full::Queue),
            (of_replays, Full::Queue),
            unkept,
            (self.room_before_last(applicant), Full::Queue),
            (of_failing, Full::Queue),
            (self.room_to_prove(applicant), Full::TopicButForSound),
        ])
    }

    /// However small the limit, its last place is kept for an account that has no call in flight.
    /// Where there is only one account, it is kept for a topic that has none.
    fn room_before_last(&self, applicant: &Applicant) -> usize {
        let has_no_calls = match applicant.is_only_owner {
            true => applicant.call == Call::First,
            false => self.held_by_all(&applicant.owner) == 0,
        };
        let is_further_replay = applicant.is_replay && self.held_by_all(&Holder::Replays) > 0;
        let first = usize::from(has_no_calls && !is_further_replay);
        self.free_in_target().saturating_sub(1).max(first)
    }

    /// Whether all this worker's calls are for several accounts that are not sound. One more may well
    /// hang too, so the last place is then kept for those that have succeeded.
    fn is_full_of_strangers(&self) -> bool {
        let mut owners = self.held.owners().chain(self.planned.owners());
        let first = owners.next();
        self.blame.successes.has_any_owner()
            && owners.any(|owner| Some(owner) != first)
            && self.unproven_here() == self.total()
    }

    /// The first calls of many accounts that hang must not fill their topic's share. If it is calls
    /// that succeed which have filled it, a new account still gets its first.
    fn room_to_prove(&self, applicant: &Applicant) -> usize {
        let has_room_to_keep = self.state.max_concurrency >= KEPT_FOR_FIRST;
        if !has_room_to_keep || applicant.standing == Standing::Sound || applicant.is_replay {
            return usize::MAX;
        }
        let held = self.held_by_all(&applicant.topic);
        match share(held, self.free_in_target(), UNPROVEN_TOPIC_WEIGHT) {
            0 => usize::from(2 * self.unproven_here() <= self.total()),
            room => room,
        }
    }

    fn room_for_failing(&self) -> usize {
        let limit = self.state.max_concurrency;
        let most = (limit - limit.div_ceil(KEPT_FROM_FAILING)).max(1);
        most.saturating_sub(self.failing_here() + self.state.others_holdings.failing())
    }

    pub(super) fn free_in_target(&self) -> usize {
        let held = self.state.others + self.total();
        self.state.max_concurrency.saturating_sub(held)
    }
}
