//! One-call forms over host slices, for programs that hold no [`Device`].
//!
//! The CPU works on the slices where they lie. The best device is used only if the arithmetic
//! outweighs the transfers, and since both give the same bits, the choice cannot be seen.
//!
//! ```
//! use isokern::array::host;
//!
//! let (xs, ys) = ([1.0f32, 4.0], [10.0f32, 20.0]);
//! assert_eq!(host::map([&xs, &ys], |[x, y]| x.sqrt() + y)?, [11.0, 22.0]);
//! assert_eq!(host::sum([&xs, &ys], |[x, y]| x * y)?, 90.0);
//! # Ok::<(), isokern::Error>(())
//! ```

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::expr::Plan;
use super::{DynExpr, Expr, Item, Number, Reduction, Value, map, reduce};
use crate::error::ensure;
use crate::{Device, DynBuffer, Error, Result};

// Rough costs in nanoseconds. They affect only speed.
const CPU_INSTRUCTION: f64 = 0.1;
const TRANSFER_BYTE: f64 = 0.05;
const ROUND_TRIP: f64 = 50e3;
const OPENING_A_GPU: u64 = 300_000_000;

fn cpu() -> Result<&'static Device> {
    static CPU: OnceLock<Result<Device>> = OnceLock::new();
    CPU.get_or_init(|| Device::open("cpu").or_else(|_| Device::best()))
        .as_ref()
        .map_err(Clone::clone)
}

/// The best device if it is a GPU with the same bits, once the work has repaid opening it.
fn gpu(saving: f64) -> Option<&'static Device> {
    static FORGONE: AtomicU64 = AtomicU64::new(0);
    static BEST: OnceLock<Option<Device>> = OnceLock::new();
    let saving = saving as u64;
    if saving == 0 || FORGONE.fetch_add(saving, Relaxed) + saving < OPENING_A_GPU {
        return None;
    }
    let suits = |device: &Device| {
        let can = device.capabilities();
        can.exact && !can.host_memory && !can.flushes_subnormals
    };
    BEST.get_or_init(|| Device::best().ok().filter(suits)).as_ref()
}

/// The slice as a buffer, with no copy where the device shares the host's memory.
///
/// # Safety
/// The buffer and its views are dropped before the slice's borrow ends.
unsafe fn lend<T: Number>(device: &Device, slice: &[T]) -> Result<DynBuffer> {
    if !device.capabilities().host_memory {
        return Ok(device.upload(slice)?.into_dyn());
    }
    // SAFETY: the caller's promise. Expressions only read their inputs.
    unsafe { device.borrow_raw(T::TYPE, slice.as_ptr() as u64, slice.len(), ()) }
}

/// Builds the expression over the slices, and runs `work` on it where that is quickest.
fn run<T: Number, U: Item, R, const N: usize>(
    slices: [&[T]; N],
    build: impl FnOnce([Expr<T>; N]) -> Expr<U>,
    output_bytes: usize,
    mut work: impl FnMut(&DynExpr, &[DynBuffer]) -> Result<R>,
) -> Result<R> {
    // The caller's closure sees only slots, so no buffer over a slice can outlive this call.
    let expr = build(std::array::from_fn(|index| Expr::wrap(Ok(DynExpr::slot(index, T::TYPE)))));
    let (expr, cpu) = (expr.as_dyn()?, cpu()?);
    // SAFETY: the buffers are dropped here; `work` is this module's, and keeps none.
    let on = |device| slices.iter().map(|slice| unsafe { lend(device, slice) }).collect();
    let on_cpu: Result<Vec<_>> = on(cpu);
    let on_cpu = on_cpu?;
    let plan = Plan::new(expr, &on_cpu)?;
    let instructions = (plan.extent()?.1 * plan.cost()) as f64;
    let bytes = slices.iter().map(|slice| size_of_val(*slice)).sum::<usize>() + output_bytes;
    let threads = f64::from(cpu.capabilities().compute_units);
    let saving =
        instructions * CPU_INSTRUCTION / threads - bytes as f64 * TRANSFER_BYTE - ROUND_TRIP;
    match gpu(saving).map(|gpu| work(expr, &on(gpu)?)) {
        None | Some(Err(Error::OutOfMemory { .. } | Error::Unsupported(_))) => work(expr, &on_cpu),
        Some(result) => result,
    }
}

/// An expression of the slices' elements, for each position.
pub fn map<T: Number, U: Item, const N: usize>(
    slices: [&[T]; N],
    build: impl FnOnce([Expr<T>; N]) -> Expr<U>,
) -> Result<Vec<U::Stored>> {
    let len = slices.first().map_or(0, |slice| slice.len());
    let no_room =
        |()| Error::out_of_memory(len * size_of::<U::Stored>(), "the host has too little");
    let mut output = bytemuck::try_zeroed_vec(len).map_err(no_room)?;
    map_into(slices, &mut output, build)?;
    Ok(output)
}

/// [`map`] into a slice.
pub fn map_into<T: Number, U: Item, const N: usize>(
    slices: [&[T]; N],
    output: &mut [U::Stored],
    build: impl FnOnce([Expr<T>; N]) -> Expr<U>,
) -> Result<()> {
    run(slices, build, size_of_val(output), |expr, slots| {
        let plan = Plan::new(expr, slots)?;
        let (device, len) = plan.extent().map(|(device, len)| (device.clone(), len))?;
        ensure!(len == output.len(), "{len} results cannot fill {} elements", output.len());
        if device.capabilities().host_memory {
            let address = output.as_mut_ptr() as u64;
            // SAFETY: the slice is borrowed for longer than the buffer, and the work ends in the call.
            map::eval_into(plan, &unsafe { device.borrow_raw(U::Stored::TYPE, address, len, ())? })
        } else {
            let results = device.zeros(len)?;
            map::eval_into(plan, &results)?;
            results.read(output)
        }
    })
}

/// Any reduction of an expression of the slices' elements.
pub fn reduce<T: Number, U: Item, const N: usize>(
    reduction: &Reduction,
    slices: [&[T]; N],
    build: impl FnOnce([Expr<T>; N]) -> Expr<U>,
) -> Result<Value> {
    run(slices, build, 0, |expr, slots| reduce::to_host(expr, slots, reduction))
}

/// The [sum](Expr::sum) of an expression of the slices' elements.
pub fn sum<T: Number, U: Number, const N: usize>(
    slices: [&[T]; N],
    build: impl FnOnce([Expr<T>; N]) -> Expr<U>,
) -> Result<U::Sum> {
    reduce(&Reduction::Sum, slices, build)?.get()
}
