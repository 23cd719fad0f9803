//! Real workers, intake and SQL on a virtual clock, with faults that a seed chooses.
//!
//! A test drives a [`sim::Sim`]. The [`world`] stands in for everything around the workers, and
//! writes what it sees in a [`history::History`]. The [`checks`] hold that against the promises, in
//! every test. [`seeds`] draws whole runs at random, and [`scenarios`] has the fixed ones.

mod checks;
mod dice;
mod draw;
mod history;
mod items;
mod people;
mod run;
mod scenarios;
mod seeds;
mod sim;
mod spec;
mod traffic;
mod world;
