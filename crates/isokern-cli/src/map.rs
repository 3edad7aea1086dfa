//! `isokern map`, and the files of array operations.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use isokern::array::DynExpr;
use isokern::{Device, DynBuffer, Math, Options, Scalar};
use serde_json::json;

use crate::Common;
use crate::files::{Array, Dtype, Format, Input, Staged};
use crate::program::{assignment, each_once};

#[derive(clap::Args)]
pub struct Args {
    /// A WGSL expression of the names: 'tanh(x) * y'
    #[arg(allow_hyphen_values = true)]
    expression: String,
    /// The arrays, all of one shape
    #[arg(required = true, value_name = "NAME=FILE.npy", value_parser = assignment)]
    inputs: Vec<(String, String)>,
    /// Where the results go
    #[arg(short, long, value_name = "FILE.npy")]
    output: PathBuf,
    /// Fast allows fusion and hardware approximations, so bits may differ between devices
    #[arg(long, default_value = "exact", value_parser = ["exact", "fast"])]
    math: String,
}

/// Opens a .npy file of numbers or truth values.
pub fn open(path: &Path) -> Result<Input> {
    let name = path.display();
    ensure!(Format::of(path) == Some(Format::Npy), "cannot read {name}: its name must end in .npy");
    let input = Input::open(path, Scalar::U8)?;
    let is_plain = input.dtype.scalar().is_some() || input.dtype.is_truth();
    ensure!(is_plain, "{name} holds {}, not integers, floats or bools", input.dtype);
    Ok(input)
}

/// The elements of a file from [`open`].
pub fn upload(input: Input, device: &Device) -> Result<DynExpr> {
    let scalar = input.dtype.scalar().unwrap_or(Scalar::Bool);
    Ok(input.upload(device, false)?.buffer.dyn_expr()?.cast(scalar)?)
}

/// Saves results of this type, and reports that under `--json`.
pub fn save(
    buffer: DynBuffer,
    scalar: Scalar,
    shape: Vec<usize>,
    mut file: Staged,
    common: &Common,
) -> Result<()> {
    let report = json!({ "device": buffer.device().name(), "type": scalar.name(), "shape": shape });
    let dtype = if scalar == Scalar::Bool { Dtype::truth() } else { scalar.into() };
    Array { dtype, ..Array::new(buffer, shape) }.write(&mut file)?;
    file.publish()?;
    if common.json { crate::output::print(report) } else { Ok(()) }
}

pub fn execute(args: &Args, common: &Common) -> Result<()> {
    each_once("map", &args.inputs)?;
    let files =
        args.inputs.iter().map(|(_, path)| open(path.as_ref())).collect::<Result<Vec<_>>>()?;
    let (first, shape) = (&args.inputs[0].1, files[0].shape.clone());
    for ((_, path), file) in args.inputs.iter().zip(&files) {
        ensure!(
            file.shape == shape,
            "{first} has the shape {shape:?}, but {path} has {:?}",
            file.shape
        );
    }
    let (output, device) = (Staged::create(&args.output)?, common.open(Options::default())?);
    let arrays = files.into_iter().map(|file| upload(file, &device)).collect::<Result<Vec<_>>>()?;
    let inputs: Vec<_> = args.inputs.iter().map(|(name, _)| name.as_str()).zip(&arrays).collect();
    let math = if args.math == "fast" { Math::Fast } else { Math::Exact };
    let expr = DynExpr::wgsl(args.expression.as_str(), &inputs, None)?.math(math);
    save(expr.eval()?, expr.scalar(), shape, output, common)
}
