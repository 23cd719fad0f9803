//! Bounds the memory and time of one evaluation. The library bounds only iterations.
//!
//! The meter is per thread, because the library's functions are given no context.

use std::cell::Cell;
use std::time::Duration;

use cel::common::types::{CelBytes, CelList, CelMap, CelOptional, CelString};
use cel::common::value::Val;
use cel::{Deadline, ExecutionError, Interrupt};

use super::refuse;

pub const MAX_ITERATIONS: u64 = 200_000;
/// Generous, since a starved process must not make dead letters of sound events.
pub const MAX_TIME: Duration = Duration::from_secs(2);
/// The sum of all that an evaluation builds or copies.
const MAX_BYTES: usize = 64 << 20;
const MAX_DEPTH: usize = 128;
/// About what a value takes besides its text.
pub const VALUE_BYTES: usize = 48;

thread_local!(static SPENT: Cell<usize> = const { Cell::new(0) });

/// Resets the meter, and returns what ends loops once it or the time has run out.
pub fn start() -> impl Interrupt {
    SPENT.set(0);
    let deadline = Deadline::after(MAX_TIME);
    move || SPENT.get() > MAX_BYTES || deadline.is_interrupted()
}

pub fn charge(bytes: usize) -> Result<(), ExecutionError> {
    SPENT.set(SPENT.get().saturating_add(bytes));
    if SPENT.get() > MAX_BYTES {
        return Err(refuse(format!("needed more than {} MiB of values", MAX_BYTES >> 20)));
    }
    Ok(())
}

/// Charges for a copy of a value.
pub fn weigh(value: &dyn Val) -> Result<(), ExecutionError> {
    charge(weight(value, 0).ok_or_else(|| refuse("built a value that nests too deeply"))?)
}

fn weight(value: &dyn Val, depth: usize) -> Option<usize> {
    let inner = |value: &dyn Val| (depth < MAX_DEPTH).then(|| weight(value, depth + 1))?;
    let content = if let Some(text) = value.downcast_ref::<CelString>() {
        text.len()
    } else if let Some(list) = value.downcast_ref::<CelList>() {
        list.inner().iter().map(|item| inner(&**item)).sum::<Option<_>>()?
    } else if let Some(map) = value.downcast_ref::<CelMap>() {
        map.inner()
            .iter()
            .map(|(key, value)| Some(inner(key.inner())? + inner(&**value)?))
            .sum::<Option<_>>()?
    } else if let Some(optional) = value.downcast_ref::<CelOptional>() {
        optional.option().map_or(Some(0), inner)?
    } else {
        value.downcast_ref::<CelBytes>().map_or(0, |bytes| bytes.inner().len())
    };
    Some(VALUE_BYTES + content)
}
