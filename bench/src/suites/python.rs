//! The Python package: beside PyTorch and CuPy on a GPU, and beside NumPy on the CPU.

use anyhow::Result;

use super::Suite;
use crate::bench::Bench;
use crate::peer::{Source, source};
use crate::report::Row;

pub const SUITE: Suite = Suite { name: "python", title: "From Python", cuda: &[], run };
const SCRIPT: Source = source!("python.py");

const LAUNCH_KEY: &str = "launch 10";
const ON_TENSORS: &str = "tensors 10";

/// The most seconds that a launch may cost on a GPU.
const LAUNCH_TARGET: f64 = 5e-6;

const LAUNCH: &str = "A launch is `y += a * x` on 1,024 floats, many times back to back: by a kernel \
    in isokern and CuPy, by `add_` in PyTorch, and by two operations in NumPy. The target is 5 µs.";
const OPERATIONS: &str = "On a GPU the input is there already and the result stays there, but for \
    a sum, or unless the row says NumPy. On the CPU the input is a NumPy array.";

fn run(bench: &mut Bench) -> Result<()> {
    let (large, peers): (_, &[_]) = match bench.on_cuda() {
        true => (26, &[("PyTorch", "torch"), ("CuPy", "cupy")]),
        false if bench.on_cpu() => (24, &[("NumPy", "numpy")]),
        false => return Ok(()),
    };
    let mut cases = vec![(LAUNCH_KEY.to_owned(), "A launch".to_owned())];
    for (key, work) in [
        ("sum", "Sum"),
        ("map", "x * x + x"),
        ("trip", "x * x + x, NumPy to NumPy"),
        ("sort", "Sort"),
    ] {
        cases.extend([10, large].map(|n| (format!("{key} {n}"), format!("{work}, 2^{n} f32"))));
    }
    cases.retain(|(key, _)| bench.wants(key));

    let (device, on_tensors) = (bench.device.clone(), bench.on_cuda() && bench.wants(LAUNCH_KEY));
    let time = |bench: &Bench, package| {
        let keys = cases.iter().map(|(key, _)| key.as_str());
        let keys = keys.chain((package == "isokern" && on_tensors).then_some(ON_TENSORS));
        let arguments: Vec<_> = [package, device.name()].into_iter().chain(keys).collect();
        bench.peers.python(&SCRIPT, package, &arguments)
    };
    // Our own figures come from a script too, even under `--no-peers`.
    let enabled = std::mem::replace(&mut bench.peers.enabled, true);
    let ours = time(bench, "isokern");
    bench.peers.enabled = enabled;
    let ours = ours?;
    if cases.first().is_none_or(|(key, _)| matches!(ours.get(key), Ok(None))) {
        return Ok(());
    }
    let theirs: Vec<_> = peers.iter().map(|peer| time(bench, peer.1)).collect::<Result<_>>()?;
    // The script leaves this out where there is no PyTorch.
    if let Ok(Some(ours)) = ours.get(ON_TENSORS) {
        let work = "A launch on PyTorch's tensors, ordering two streams";
        bench.record(Row::time(work, ours, "PyTorch", theirs[0].get(LAUNCH_KEY)?).method(LAUNCH));
    }
    for (key, work) in &cases {
        let Some(ours) = ours.get(key)? else { continue };
        for ((peer, _), theirs) in peers.iter().zip(&theirs) {
            let theirs = theirs.get(key)?;
            let row = Row::time(work, ours, peer, theirs);
            bench.record(if key == LAUNCH_KEY {
                let ratio = |theirs: f64| (theirs / LAUNCH_TARGET * 100.0).round() / 100.0;
                row.target(theirs.filter(|_| bench.on_cuda()).map(ratio)).method(LAUNCH)
            } else {
                row.method(OPERATIONS)
            });
        }
    }
    Ok(())
}
