//! Runs the program as a user would.

mod dumps;
mod keys;
mod load;
mod maintenance;
mod manual;
mod monitoring;
mod replication;
mod serve;
mod serve_file;
mod server;
mod shell;
mod terminal;
