//! All SQL and migrations, behind domain verbs.
