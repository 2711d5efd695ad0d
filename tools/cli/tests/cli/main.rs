//! Runs the program as a user would.

mod dumps;
mod keys;
mod load;
mod maintenance;
mod manual;
mod monitoring;
mod shell;
mod terminal;
