mod crashes;
mod release;
pub mod rollouts;
