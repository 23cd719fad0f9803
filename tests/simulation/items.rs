//! The items that `forEach` makes. The history knows them by ids that follow from their parent's, since
//! a batch does not tell the real ones.

use crate::history::{EventId, History, Time};
use crate::traffic::Event;
use crate::world::Database;

/// It gives every event two items.
pub const FOR_EACH: &str = "[1, 2]";
const APART: EventId = 1_000_000_000;

/// Item 0 is the event itself.
pub fn id(parent: EventId, item: i64) -> EventId {
    parent + item * APART
}

impl History {
    pub fn add_items(&mut self, parent: EventId, time: Time, event: Event) {
        for item in [1, 2] {
            let entry = (time, Event { item, ..event });
            self.events.insert(id(parent, item), entry);
        }
    }

    /// The event with this id in Postgres.
    pub fn stored_event(&self, db: &Database, stored: EventId) -> Event {
        let known = self.events.get(&stored);
        known
            .unwrap_or_else(|| &self.events[&db.known_id(stored)])
            .1
    }
}

impl Database {
    /// The history's id for one in Postgres.
    pub fn known_id(&self, stored: EventId) -> EventId {
        let query = format!(
            "SELECT parent_id, (SELECT count(*) FROM hookline.item WHERE parent_id = own.parent_id AND event_id <= own.event_id)
             FROM hookline.item own WHERE event_id = {stored}"
        );
        let item = self.rows::<(EventId, i64)>(&query).pop();
        item.map_or(stored, |(parent, item)| id(parent, item))
    }
}
