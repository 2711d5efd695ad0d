//! Each command's arguments, whose doc comments are its help, and what it does.

pub mod cluster;
pub mod dump;
pub mod keys;
pub mod load;
pub mod maintenance;
pub mod pack;
pub mod residency;
pub mod restore;
pub mod serve;
pub mod serve_file;
pub mod stats;
