//! The memory for bodies, shared so that a slow target or account cannot take what others need.

use hookline_schedule::Scope;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard};

/// Over all targets. One account gets half of it, and one target three quarters.
const POOL: usize = 96 << 20;
const TARGET_WEIGHT: usize = 3;
/// What a target has to itself, whatever the others hold.
const OWN: usize = 512 << 10;

/// The bytes that all of a worker's deliveries hold.
#[derive(Clone, Default)]
pub struct Pool(Arc<AtomicUsize>);

/// One target's part of the pool.
pub struct Memory {
    pool: Pool,
    used: Mutex<Used>,
}

#[derive(Default)]
struct Used {
    total: usize,
    by_owner: BTreeMap<Scope, usize>,
}

/// What is held at one moment. Pure.
#[derive(Clone, Copy)]
struct Usage {
    pool: usize,
    target: usize,
    owner: usize,
}

impl Usage {
    fn has_room_for(self, size: usize) -> bool {
        if self.target + size <= OWN {
            return true;
        }
        // An account's first body may overdraw the pool, or a large one might wait for ever.
        let size = if self.owner == 0 { 0 } else { size };
        let free = POOL.saturating_sub(self.pool + size);
        free > 0 && self.owner + size <= free && self.target + size <= TARGET_WEIGHT * free
    }
}

impl Memory {
    pub fn new(pool: Pool) -> Arc<Self> {
        Arc::new(Self {
            pool,
            used: Mutex::default(),
        })
    }

    pub fn reserve(self: &Arc<Self>, owner: Scope, size: usize) -> Option<Reservation> {
        self.usage(&owner).has_room_for(size).then(|| {
            let mut reservation = Reservation {
                memory: self.clone(),
                owner,
                size: 0,
            };
            reservation.grow(size);
            reservation
        })
    }

    /// The largest power of two, up to `most`, that the owner could reserve now.
    pub fn room(&self, owner: &Scope, most: usize) -> usize {
        let usage = self.usage(owner);
        let mut sizes = (0..=most.ilog2()).rev().map(|power| 1 << power);
        sizes.find(|&size| usage.has_room_for(size)).unwrap_or(0)
    }

    fn usage(&self, owner: &Scope) -> Usage {
        let used = self.used();
        Usage {
            pool: self.pool.0.load(Relaxed),
            target: used.total,
            owner: used.by_owner.get(owner).copied().unwrap_or(0),
        }
    }

    fn used(&self) -> MutexGuard<'_, Used> {
        self.used.lock().expect("no holder panics")
    }
}

/// One delivery's bytes, until it is dropped.
pub struct Reservation {
    memory: Arc<Memory>,
    owner: Scope,
    size: usize,
}

impl Reservation {
    /// Whether to make something whose size is not known beforehand.
    pub fn may_grow(&self) -> bool {
        self.memory.usage(&self.owner).has_room_for(0)
    }

    /// Counts bytes that exist already, whether or not there is room for them.
    pub fn grow(&mut self, size: usize) {
        let mut used = self.memory.used();
        used.total += size;
        *used.by_owner.entry(self.owner.clone()).or_default() += size;
        self.memory.pool.0.fetch_add(size, Relaxed);
        self.size += size;
    }

    /// An empty one for the same owner.
    pub fn sibling(&self) -> Self {
        Self {
            memory: self.memory.clone(),
            owner: self.owner.clone(),
            size: 0,
        }
    }

    pub fn clear(&mut self) {
        let mut used = self.memory.used();
        used.total -= self.size;
        match used.by_owner.get_mut(&self.owner) {
            Some(held) if *held > self.size => *held -= self.size,
            _ => drop(used.by_owner.remove(&self.owner)),
        }
        self.memory.pool.0.fetch_sub(self.size, Relaxed);
        self.size = 0;
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.clear();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MIB: usize = 1 << 20;

    fn fill(memory: &Arc<Memory>, account: &str, size: usize) -> Vec<Reservation> {
        let owner = Scope::account(&account.into());
        std::iter::from_fn(|| memory.reserve(owner.clone(), size)).collect()
    }

    #[test]
    fn an_account_leaves_room_for_others_and_a_target_for_other_targets() {
        let pool = Pool::default();
        let (slow, quick) = (Memory::new(pool.clone()), Memory::new(pool.clone()));
        let first = fill(&slow, "a", 2 * MIB);
        assert_eq!(first.len(), 24);
        let others: Vec<_> = (0..100)
            .map(|n| fill(&slow, &n.to_string(), 2 * MIB))
            .collect();
        assert!(!others[0].is_empty() && others[99].is_empty());
        assert_eq!(fill(&quick, "a", 32 * MIB).len(), 1);

        drop((first, others));
        assert_eq!(pool.0.load(Relaxed), 0);
    }

    #[test]
    fn what_a_transform_makes_stops_the_next_from_making_more() {
        let memory = Memory::new(Pool::default());
        let owner = Scope::account(&"a".into());
        let mut bodies: Vec<_> = (0..32)
            .flat_map(|_| memory.reserve(owner.clone(), MIB / 8))
            .collect();
        let mut grown = 0;
        for body in &mut bodies {
            if body.may_grow() {
                body.grow(20 * MIB);
                grown += 1;
            }
        }
        assert_eq!(grown, 3);
    }
}
