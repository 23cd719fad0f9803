//! What the admin API reads and changes.
