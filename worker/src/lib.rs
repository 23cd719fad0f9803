//! Delivery and the periodic jobs.
