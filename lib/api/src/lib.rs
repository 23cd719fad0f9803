//! The documents of the admin API: the store fills them, the API and the console show them, and the
//! command line reads them. Their comments go into the OpenAPI document, and their ids are strings.

mod audit;
mod dead_letters;
mod events;
mod holds;
mod page;
mod previews;
mod replays;

pub use audit::Change;
pub use dead_letters::{Cause, DeadLetter, LeftAlone, Reviewed};
pub use events::{Attempt, Delivery, Event, Wait};
pub use holds::Hold;
pub use page::{Page, Scan};
pub use previews::{BudgetUse, LeftOut, Preview, PreviewedCall, TargetTotals};
pub use replays::{Progress, ReplayFailure, Sample};
