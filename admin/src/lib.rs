//! The admin API and web console.
