//! Arrays whose elements lie apart or out of order, and copies to and from dense ones.

use isokern::{Arg, DynBuffer, Grid, Program, Scalar, args, bytemuck, overwrite};
use smallvec::SmallVec;

use crate::error::Result;

/// Where an array's elements lie in the span from its lowest to its highest.
pub struct Strides {
    /// The length and the stride of each axis that takes a step, the innermost first.
    axes: SmallVec<[(usize, isize); 4]>,
    /// The position of the first element.
    pub first: usize,
    /// The length of the span.
    pub span: usize,
}

impl Strides {
    /// `None` if the array is dense. Strides count elements.
    pub fn new(shape: &[usize], strides: &[i64]) -> Option<Self> {
        let mut axes = SmallVec::<[(usize, isize); 4]>::new();
        for (&side, &stride) in shape.iter().zip(strides).rev().filter(|(side, _)| **side != 1) {
            match axes.last_mut() {
                Some((inner, step))
                    if step.checked_mul(*inner as isize) == Some(stride as isize) =>
                {
                    *inner *= side;
                }
                _ => axes.push((side, stride as isize)),
            }
        }
        if shape.contains(&0) || matches!(axes[..], [] | [(_, 1)]) {
            return None;
        }
        let reach = |&(side, stride): &(usize, isize)| (side - 1) * stride.unsigned_abs();
        let first = axes.iter().filter(|(_, stride)| *stride < 0).map(reach).sum();
        Some(Self { first, span: axes.iter().map(reach).sum::<usize>() + 1, axes })
    }

    fn count(&self) -> usize {
        self.axes.iter().map(|(side, _)| side).product()
    }

    /// The elements in row-major order, in a new buffer.
    pub fn gather(&self, span: &DynBuffer) -> Result<DynBuffer> {
        let scalar = span.scalar().expect("arrays hold numbers");
        let dense = span.device().zeros_dyn(scalar, self.count())?;
        self.launch("gather", span, &dense)?;
        Ok(dense)
    }

    /// The reverse of [`Self::gather`]. The gaps keep their contents.
    pub fn scatter(&self, dense: &DynBuffer, span: &DynBuffer) -> Result<()> {
        self.launch("scatter", dense, span)
    }

    fn launch(&self, entry: &'static str, input: &DynBuffer, output: &DynBuffer) -> Result<()> {
        let unsigned = [Scalar::U8, Scalar::U16, Scalar::U32, Scalar::U64];
        let bits = unsigned[input.element_size().ilog2() as usize];
        let (count, rank) = (self.count(), self.axes.len());
        let index = if count.max(self.span) < 1 << 31 { Scalar::U32 } else { Scalar::U64 };
        let kernel = input.device().kernel_for((entry, bits, index, rank), || {
            Program::new("strided.wgsl", include_str!("strided.wgsl"))
                .link("directives.wgsl", "enable wgpu_int16;")
                .entry(entry)
                .define("T", bits)
                .define("Index", index)
                .define("RANK", format!("{rank}u"))
        })?;
        let axes: SmallVec<[[u64; 2]; 4]> =
            self.axes.iter().map(|&(side, stride)| [side as u64, stride as u64]).collect();
        let (input, output) = (input.cast_to(bits)?, output.cast_to(bits)?);
        let output = Arg::shared(&output);
        let args = args! {
            input: &input,
            output: if entry == "gather" { overwrite(output) } else { output },
            walk.axes: Arg::bytes(bytemuck::cast_slice(&axes)),
            walk.first: self.first,
            walk.count: count,
        };
        Ok(kernel.launch(Grid::groups(count.div_ceil(256)), args)?)
    }
}
