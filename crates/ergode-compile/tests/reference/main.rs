//! The interpreter and every back end, against values that come from outside
//! this project.

mod back_ends;
mod containers;
mod distributions;
mod edge_cases;
mod extremes;
mod generators;
mod hidden_markov;
mod library;
mod suite;
mod table;
mod truncation;
