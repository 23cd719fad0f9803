//! Which calls can go as one batch, and under which key. Pure.

use crate::key::Key;
use hookline_pipeline::{Call, Target};
use hookline_store::{Batching, Parcel, digest};
use std::collections::HashMap;
use uuid::Uuid;

/// Rules may make bodies much smaller, so so many stored bytes are read for one batch in any case.
const READ_FOR_RULES: usize = 8 << 20;

/// `None` if the target takes its events one by one.
pub fn batching(target: &Target) -> Option<Batching> {
    let batch = target.batch.as_ref()?;
    Some(Batching {
        most_events: batch.max_events,
        most_bytes: match target.has_transform() {
            true => batch.max_size.max(READ_FOR_RULES),
            false => batch.max_size,
        },
        wait_ms: batch.max_wait.as_millis() as u64,
        delay_ms: target.delay.unwrap_or_default().as_millis() as u64,
        // Under `debounce`, an entity's later events take the place of its first.
        takes_followers: target.debounce.is_none(),
        has_items: target.has_items(),
        // If every batch holds a bad event, no probe by a whole one would ever end the pause.
        probes_singly: batch.splits_on_failure,
        rooms: Vec::new(),
    })
}

/// An event, and the call that it would have had alone.
#[derive(Clone, Copy)]
pub struct Element<'a> {
    pub parcel: &'a Parcel,
    pub call: &'a Call,
}

impl Element<'_> {
    /// For two of one account and topic, whether all but their bodies is the same.
    pub fn is_like(self, other: Self) -> bool {
        self.call.address == other.call.address
            && self.call.headers == other.call.headers
            && self.parcel.replay == other.parcel.replay
            && self.parcel.backfilled == other.parcel.backfilled
    }
}

struct Group<'a> {
    first: Element<'a>,
    size: usize,
}

/// Gives each element the number of its batch, from 0. Batches go in any order, so all of a lane
/// are in one. An element that does not fit there gets none, and nor does the rest of its lane.
pub fn assign(elements: &[Element], max_size: usize) -> Vec<Option<usize>> {
    let mut groups: Vec<Group> = Vec::new();
    let mut lanes: HashMap<Uuid, Option<usize>> = HashMap::new();
    let mut numbers = Vec::with_capacity(elements.len());
    for &element in elements {
        let size = element.call.body.len() + 1;
        let fits = |group: &Group| group.size + size <= max_size && group.first.is_like(element);
        let of_lane = element.parcel.lane.and_then(|lane| lanes.get(&lane));
        let number = match of_lane {
            Some(number) => number.filter(|&number| fits(&groups[number])),
            None => Some(groups.iter().rposition(fits).unwrap_or(groups.len())),
        };
        if let Some(number) = number {
            if number == groups.len() {
                groups.push(Group {
                    first: element,
                    size: 1,
                });
            }
            groups[number].size += size;
        }
        lanes.extend(element.parcel.lane.map(|lane| (lane, number)));
        numbers.push(number);
    }
    numbers
}

/// It follows from the members' keys, so a replay of the same events has the same.
pub fn key(members: &[(&Parcel, &Key)]) -> Uuid {
    let mut keys = Vec::<u8>::new();
    for (_, key) in members {
        match key {
            Key::Default(uuid) => keys.extend(uuid.as_bytes()),
            Key::Custom(text) => keys.extend(digest(&[text.as_bytes()]).as_bytes()),
        }
    }
    // The target may have accepted their key for only some of them, and must not ignore the rest.
    let were_accepted = Vec::from_iter(members.iter().map(|(it, _)| u8::from(it.resend)));
    if were_accepted.contains(&0) && were_accepted.contains(&1) {
        keys.extend(were_accepted);
    }
    let hash = digest(&[b"batch", &keys]);
    uuid::Builder::from_random_bytes(hash.into_bytes()).into_uuid()
}

#[cfg(test)]
mod tests {
    use super::*;
    use hookline_pipeline::Address;

    /// Each has a lane, unless that is 0, a path, and a body of so many bytes.
    fn assigned(members: &[(u128, &'static str, usize)], max_size: usize) -> Vec<Option<usize>> {
        let made = members.iter().map(|&(lane, path, size)| {
            let parcel = Parcel {
                lane: (lane > 0).then(|| Uuid::from_u128(lane)),
                ..Parcel::default()
            };
            let call = Call {
                address: Address::Http(http::Method::POST, http::Uri::from_static(path)),
                headers: Vec::new(),
                body: vec![b'1'; size].into(),
                content_type: None,
                idempotency_key: None,
                fingerprint: None,
                cost: None,
                hold: None,
            };
            (parcel, call)
        });
        let made = Vec::from_iter(made);
        let elements = made.iter().map(|(parcel, call)| Element { parcel, call });
        assign(&Vec::from_iter(elements), max_size)
    }

    #[test]
    fn members_share_a_path_and_fit_unless_one_alone_is_too_large() {
        let members = [
            (0, "/a", 3),
            (0, "/b", 3),
            (0, "/a", 4),
            (0, "/a", 1),
            (0, "/b", 99),
        ];
        assert_eq!(assigned(&members, 10), [0, 1, 0, 2, 3].map(Some));
    }

    #[test]
    fn a_lane_ends_where_it_would_need_another_batch() {
        let members = [
            (1, "/a", 1),
            (1, "/a", 1),
            (1, "/b", 1),
            (1, "/a", 1),
            (2, "/b", 1),
        ];
        assert_eq!(
            assigned(&members, 100),
            [Some(0), Some(0), None, None, Some(1)]
        );
    }
}
