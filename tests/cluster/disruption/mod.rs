mod crashes;
mod crowd;
mod release;
mod rollouts;
