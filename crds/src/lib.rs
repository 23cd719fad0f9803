//! The resource types, their defaults and schema rules.
