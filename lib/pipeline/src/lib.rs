//! A spec compiled into a checked pipeline.
