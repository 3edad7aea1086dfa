//! `isokern reduce`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use isokern::array::{Reduction, Scope};
use isokern::{Options, Scalar};
use serde_json::{Value, json};

use crate::files::Staged;
use crate::{Common, map};

#[derive(Clone, Copy, clap::ValueEnum)]
enum Name {
    Sum,
    Mean,
    Min,
    Max,
    Argmin,
    Argmax,
    Any,
    All,
}

#[derive(clap::Args)]
pub struct Args {
    reduction: Name,
    #[arg(value_name = "FILE.npy")]
    input: PathBuf,
    /// Reduce only along this axis, the first or the last: 0 for each column, 1 for each row
    #[arg(long, requires = "output")]
    axis: Option<usize>,
    /// Where the results along an axis go
    #[arg(short, long, value_name = "FILE.npy", requires = "axis")]
    output: Option<PathBuf>,
}

/// An array's axis as that of a matrix, and the shape that is left without it.
fn along(shape: &[usize], axis: usize) -> Result<(Scope, Vec<usize>)> {
    let product = |counts: &[usize]| counts.iter().copied().fold(1, usize::saturating_mul);
    Ok(match shape {
        [others @ .., last] if axis == others.len() => {
            (Scope::Axis { shape: [product(others), *last], axis: 1 }, others.into())
        }
        [first, others @ ..] if axis == 0 => {
            (Scope::Axis { shape: [*first, product(others)], axis: 0 }, others.into())
        }
        _ => bail!("axis {axis} is neither the first nor the last of the shape {shape:?}"),
    })
}

pub fn execute(args: &Args, common: &Common) -> Result<()> {
    let reduction = match args.reduction {
        Name::Sum => Reduction::Sum,
        Name::Mean => Reduction::Mean,
        Name::Min => Reduction::Min,
        Name::Max => Reduction::Max,
        Name::Argmin => Reduction::ArgMin,
        Name::Argmax => Reduction::ArgMax,
        Name::Any => Reduction::Any,
        Name::All => Reduction::All,
    };
    let (input, device) = (map::open(&args.input)?, common.open(Options::default())?);
    let Some((axis, output)) = args.axis.zip(args.output.as_ref()) else {
        let value = map::upload(input, &device)?.reduce(&reduction)?;
        let text = value.to_string();
        let number = match value.scalar().is_float() && value.to_f64().is_finite() {
            true => json!(value.to_f64()),
            false => text.parse::<Value>().unwrap_or_else(|_| json!(text)),
        };
        let report =
            json!({ "device": device.name(), "type": value.scalar().name(), "value": number });
        return common.report(report, text);
    };
    let ((scope, shape), output) = (along(&input.shape, axis)?, Staged::create(output)?);
    let elements = map::upload(input, &device)?;
    let results = elements.reduce_on_device(&reduction, scope)?;
    let scalar = match args.reduction {
        // As NumPy gives them.
        Name::Argmin | Name::Argmax => Scalar::I64,
        Name::Any | Name::All => Scalar::Bool,
        Name::Min | Name::Max => elements.scalar(),
        Name::Sum | Name::Mean => results.scalar().unwrap_or(Scalar::U8),
    };
    map::save(results, scalar, shape, output, common)
}
