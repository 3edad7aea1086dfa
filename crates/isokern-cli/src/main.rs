//! The `isokern` command. docs/command.md is its manual.

mod bind;
mod cache;
mod devices;
mod digest;
mod emit;
mod exhaustive;
mod files;
mod map;
mod order;
mod output;
mod program;
mod reduce;
mod run;
mod selftest;

use std::process::ExitCode;

use anyhow::Result;
use clap::{Parser, Subcommand};

/// Runs WGSL compute kernels on CUDA, Metal or the CPU, with the same bits on each.
#[derive(Parser)]
#[command(name = "isokern", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: Common,
}

/// The options that every subcommand takes.
#[derive(clap::Args)]
#[command(next_help_heading = "Common options")]
struct Common {
    /// auto, cpu, cuda[:N], metal[:N], wgpu[:N] or check; `run` and `selftest` also take all
    /// [default: $ISOKERN_DEVICE, or auto]
    #[arg(long, global = true, value_name = "D", value_parser = devices::parse_name)]
    device: Option<String>,
    /// Print one JSON value instead of text
    #[arg(long, global = true)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// List the devices and what each can do
    Devices,
    /// Run a kernel on data from files
    Run(run::Args),
    /// Print the code that a kernel compiles to
    Emit(emit::Args),
    /// Compute a WGSL expression for each element of some arrays
    Map(map::Args),
    /// Reduce an array to one value, or a matrix along an axis
    Reduce(reduce::Args),
    /// Compute the running sums of an array
    Scan(order::ScanArgs),
    /// Sort an array, with NaNs last
    Sort(order::Files),
    /// Check that a device computes what the language defines
    Selftest(selftest::Args),
    /// Show or clear the cache of compiled kernels
    Cache(cache::Args),
}

/// A mistake on the command line that clap cannot see. It ends the command with status 2.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
struct Usage(String);

fn execute(Cli { command, common }: Cli) -> Result<()> {
    match command {
        Command::Devices => devices::execute(&common),
        Command::Run(args) => run::execute(&args, &common),
        Command::Emit(args) => emit::execute(&args, &common),
        Command::Map(args) => map::execute(&args, &common),
        Command::Reduce(args) => reduce::execute(&args, &common),
        Command::Scan(args) => order::scan(&args, &common),
        Command::Sort(args) => order::sort(&args, &common),
        Command::Selftest(args) => selftest::execute(&args, &common),
        Command::Cache(args) => cache::execute(&args, &common),
    }
}

fn main() -> ExitCode {
    // A write past the limit on file sizes should fail like any other, not end the process.
    #[cfg(unix)]
    // SAFETY: ignoring a signal installs no handler, and no other thread runs yet.
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
    }
    let cli = Cli::parse();
    std::panic::set_hook(Box::new(|panic| {
        let place = panic.location().map(ToString::to_string).unwrap_or_default();
        let message = panic.payload_as_str().unwrap_or_default();
        output::remark(format_args!("error: a fault in isokern itself, at {place}: {message}"));
    }));
    match std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| execute(cli))) {
        Ok(Ok(())) => ExitCode::SUCCESS,
        Ok(Err(error)) => {
            output::remark(format_args!("error: {error:#}"));
            ExitCode::from(if error.is::<Usage>() { 2 } else { 1 })
        }
        Err(_) => ExitCode::FAILURE,
    }
}
