//! `isokern cache`.

use anyhow::{Context, Result};
use isokern::cache;
use serde_json::json;

use crate::{Common, output};

#[derive(clap::Args)]
pub struct Args {
    action: Action,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Action {
    /// Print the folder, and the number and size of its entries
    Info,
    /// Remove the entries, and nothing else that the folder holds
    Clear,
}

pub fn execute(args: &Args, common: &Common) -> Result<()> {
    let dir = cache::default_dir().context("there is no cache folder; set ISOKERN_CACHE_DIR")?;
    let (info, verb) = match args.action {
        Action::Info => (cache::info(&dir)?, ""),
        Action::Clear => (cache::clear(&dir)?, "removed "),
    };
    let (dir, entries, size) = (dir.display(), info.entries, output::size(info.bytes));
    common.report(
        json!({ "dir": dir.to_string(), "entries": entries, "bytes": info.bytes }),
        format_args!("{dir}: {verb}{entries} entries, {size}"),
    )
}
