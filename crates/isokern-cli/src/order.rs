//! `isokern scan` and `isokern sort`. Both take an array of any shape as one row.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use isokern::array::Scan;
use isokern::{DynBuffer, Options, Scalar};

use crate::files::Staged;
use crate::{Common, map};

#[derive(clap::Args)]
pub struct Files {
    #[arg(value_name = "FILE.npy")]
    input: PathBuf,
    /// Where the result goes
    #[arg(short, long, value_name = "FILE.npy")]
    output: PathBuf,
}

#[derive(clap::Args)]
pub struct ScanArgs {
    #[command(flatten)]
    files: Files,
    /// Leave each element out of its own sum, so that the first is zero
    #[arg(long)]
    exclusive: bool,
}

fn transform(
    files: &Files,
    common: &Common,
    work: impl FnOnce(DynBuffer, Scalar) -> Result<DynBuffer>,
) -> Result<()> {
    let (input, output) = (map::open(&files.input)?, Staged::create(&files.output)?);
    let scalar = input.dtype.scalar().unwrap_or(Scalar::Bool);
    let result = work(input.upload(&common.open(Options::default())?, false)?.buffer, scalar)?;
    let shape = vec![result.len()];
    map::save(result, scalar, shape, output, common)
}

pub fn scan(args: &ScanArgs, common: &Common) -> Result<()> {
    let (kind, name) = (
        if args.exclusive { Scan::Exclusive } else { Scan::Inclusive },
        args.files.input.display(),
    );
    transform(&args.files, common, |elements, scalar| {
        ensure!(scalar != Scalar::Bool, "{name} holds bools, which cannot hold their own sums");
        Ok(elements.scan(kind)?)
    })
}

pub fn sort(files: &Files, common: &Common) -> Result<()> {
    transform(files, common, |mut elements, _| Ok(elements.sort().map(|()| elements)?))
}
