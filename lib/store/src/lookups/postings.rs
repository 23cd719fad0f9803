//! How the search index is laid out. Pure.
//!
//! A posting says in eight bytes that an event has a term: six of the term's keyed digest, and two
//! of the event's place in its segment, which is a run of 65,536 ids. A segment's postings are
//! divided into shards by the start of their digest, and each shard is one row.
//!
//! So a search reads one row for each segment, and Postgres writes a row for hundreds of postings.
//! A b-tree or GIN entry for each would take it forty times as long.

use std::collections::BTreeMap;

/// `segment_of` in lookups.sql agrees.
const SEGMENT_BITS: u32 = 16;
const SHARD_BITS: u32 = 10;

pub type TermDigest = [u8; 6];

#[derive(Clone, Copy)]
pub struct Posting([u8; 8]);

impl Posting {
    pub fn new(digest: TermDigest, event_id: i64) -> Self {
        let mut bytes = event_id.to_be_bytes();
        bytes[..6].copy_from_slice(&digest);
        Self(bytes)
    }

    pub fn all_in(bytes: &[u8]) -> impl Iterator<Item = Self> {
        bytes.as_chunks().0.iter().copied().map(Self)
    }

    pub fn digest(self) -> TermDigest {
        *self.0.first_chunk().expect("it has eight bytes")
    }

    pub fn event_id(self, segment: i64) -> i64 {
        let place = u16::from_be_bytes([self.0[6], self.0[7]]);
        (segment << SEGMENT_BITS) + i64::from(place)
    }

    pub fn bytes(self) -> [u8; 8] {
        self.0
    }
}

pub fn segment_of(event_id: i64) -> i64 {
    event_id >> SEGMENT_BITS
}

pub fn shard_of(digest: TermDigest) -> i16 {
    let start = u16::from_be_bytes([digest[0], digest[1]]);
    (start >> (u16::BITS - SHARD_BITS)) as i16
}

/// Divides the postings of some batches, each with its segment, by segment and shard.
pub fn by_shard<'a>(
    batches: impl Iterator<Item = (i64, &'a [u8])>,
) -> BTreeMap<(i64, i16), Vec<u8>> {
    let mut shards = BTreeMap::<_, Vec<u8>>::new();
    for (segment, postings) in batches {
        for posting in Posting::all_in(postings) {
            let shard = shards.entry((segment, shard_of(posting.digest())));
            shard.or_default().extend(posting.bytes());
        }
    }
    shards
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_posting_gives_back_its_digest_and_its_event() {
        let digest = [0xff, 0xff, 3, 4, 5, 6];
        for id in [1, 65_535, 65_536, 1 << 40 | 77] {
            let bytes = Posting::new(digest, id).bytes();
            let shards = by_shard([(segment_of(id), &bytes[..])].into_iter());
            let filed = &shards[&(segment_of(id), 1023)];
            let posting = Posting::all_in(filed).next().unwrap();
            assert_eq!(posting.digest(), digest);
            assert_eq!(posting.event_id(segment_of(id)), id);
        }
    }
}
