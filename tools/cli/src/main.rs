//! The `neap` program.

mod commands;
mod database;
mod dumps;
mod encoding;
mod failure;
mod go_flags;
mod input;
mod output;
mod progress;
mod table;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use commands::{
    cluster, dump, keys, load, maintenance, pack, residency, restore, serve, serve_file, stats,
};
use failure::Result;

/// Looks inside, moves, mends and serves Neap databases, and serves files by key.
///
/// Commands that only read change nothing, and work while another process is writing.
#[derive(Parser)]
#[command(name = "neap", version, after_long_help = failure::EXIT_CODES, max_term_width = 100)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Get(keys::Get),
    Put(keys::Put),
    Delete(keys::Delete),
    Scan(keys::Scan),
    Spaces(stats::Spaces),
    Stats(stats::Stats),
    Residency(residency::Residency),
    Load(load::Load),
    Dump(dump::Dump),
    Restore(restore::Restore),
    Verify(maintenance::Verify),
    Backup(maintenance::Backup),
    Repair(maintenance::Repair),
    Reclaim(maintenance::Reclaim),
    Serve(Box<serve::Serve>),
    ServeFile(Box<serve_file::ServeFile>),
    #[command(subcommand)]
    Cluster(cluster::Cluster),
    Pack(pack::Pack),
    /// Print a shell's script for completing commands
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
}

impl Command {
    fn run(self) -> Result {
        match self {
            Self::Get(command) => command.run(),
            Self::Put(command) => command.run(),
            Self::Delete(command) => command.run(),
            Self::Scan(command) => command.run(),
            Self::Spaces(command) => command.run(),
            Self::Stats(command) => command.run(),
            Self::Residency(command) => command.run(),
            Self::Load(command) => command.run(),
            Self::Dump(command) => command.run(),
            Self::Restore(command) => command.run(),
            Self::Verify(command) => command.run(),
            Self::Backup(command) => command.run(),
            Self::Repair(command) => command.run(),
            Self::Reclaim(command) => command.run(),
            Self::Serve(command) => command.run(),
            Self::ServeFile(command) => command.run(),
            Self::Cluster(command) => command.run(),
            Self::Pack(command) => command.run(),
            Self::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Arguments::command(), "neap", &mut script);
                output::print(|out| Ok(out.write_all(&script)?))
            }
        }
    }
}

fn main() -> ExitCode {
    let arguments = go_flags::translate(&Arguments::command(), std::env::args_os());
    Arguments::parse_from(arguments)
        .command
        .run()
        .map_or_else(failure::Failure::report, |()| ExitCode::SUCCESS)
}
