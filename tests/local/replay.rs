//! Replays of dead letters and other entries.
