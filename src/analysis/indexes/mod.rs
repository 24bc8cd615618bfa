//! Finds the indexes that would make a statement quicker.

pub mod advisor;
pub mod candidates;
pub mod choice;
pub mod comparisons;
pub mod index;
pub mod keys;
pub mod partial;
pub mod rewrite;
pub mod searches;
pub mod size;
pub mod tables;
pub mod trial;
pub mod usage;
pub mod walks;
