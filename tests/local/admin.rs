//! The admin API, the console and the tools.
