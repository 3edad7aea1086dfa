//! Users' kernels, written as for wgpu, beside nvcc, wgpu and plain Rust.

mod cases;
mod nvcc;
mod plain;

use anyhow::{Context, Result, ensure};
use isokern::{Arg, Device, DynBuffer, Grid, Kernel, Math, Program, Scalar};
use rayon::prelude::*;

use super::Suite;
use crate::bench::Bench;
use crate::peer::wgpu::Wgpu;
use crate::peer::{Source, source};
use crate::report::Row;
use crate::timing;
use cases::{Agreement, CASES, Case, Problem};
use nvcc::Nvcc;

pub const SUITE: Suite = Suite { name: "kernels", title: "Users' kernels", cuda: &[NVCC], run };
const NVCC: Source = source!("kernels.cu", "-cubin", "--fmad=false");

/// A comparison that every kernel takes part in.
struct Contest {
    /// What follows the kernel's name in a row.
    mode: &'static str,
    /// The least ratio for any one kernel, and for the geometric mean.
    targets: [Option<f64>; 2],
    method: &'static str,
}

const AGAINST_NVCC: Contest = Contest {
    mode: "",
    targets: [None, Some(1.0)],
    method: "The kernels of `bench/kernels/`, line for line in CUDA C++ with `__restrict__` and no bounds checks, \
             built with `--fmad=false`. Ours are timed once the defaults have specialised them, and give the same \
             bits on the CPU.",
};
const WGPU_METHOD: &str = "The same WGSL on wgpu 31, with validation layers off and many dispatches in one pass. \
                           Its driver fuses and approximates, as `Math::Fast` may.";
const AGAINST_VULKAN: Contest =
    Contest { mode: "", targets: [None, Some(1.25)], method: WGPU_METHOD };
const FAST_AGAINST_VULKAN: Contest =
    Contest { mode: ", fast maths", targets: [Some(0.9), None], method: WGPU_METHOD };
const AGAINST_LAVAPIPE: Contest =
    Contest { mode: "", targets: [Some(1.0), Some(4.0)], method: WGPU_METHOD };
const AGAINST_RAYON: Contest = Contest {
    mode: "",
    targets: [None, Some(0.7)],
    method: "The same work as one writes it for a CPU, without tiles or barriers, in safe Rust compiled for the \
             processor's widest vectors. Rust leaves divergent loops and calls of `exp` scalar.",
};

/// A kernel with its buffers, on one device.
struct Loaded<'a> {
    kernel: Kernel,
    problem: &'a Problem,
    buffers: Vec<DynBuffer>,
}

impl<'a> Loaded<'a> {
    fn new(device: &Device, case: &Case, problem: &'a Problem, math: Math) -> Result<Self> {
        let kernel =
            device.compile(&Program::new(format!("{}.wgsl", case.name), case.source).math(math))?;
        let mut buffers: Vec<_> =
            problem.inputs.iter().map(|input| device.upload(input)).collect::<Result<_, _>>()?;
        let fresh = problem.initial.is_empty();
        buffers.push(if fresh {
            device.zeros(problem.output_len)?
        } else {
            device.upload(&problem.initial)?
        });
        let bindings = kernel.interface().bindings[1..].iter().zip(buffers);
        let buffers =
            bindings.map(|(b, words)| words.cast_to(b.layout.scalar().unwrap_or(Scalar::U32)));
        Ok(Self { buffers: buffers.collect::<Result<_, _>>()?, kernel, problem })
    }

    fn arguments(&self) -> Vec<(&str, Arg<'_>)> {
        let params = Arg::bytes(bytemuck::cast_slice(&self.problem.params));
        let names = self.kernel.interface().bindings.iter().map(|binding| &binding.name[..]);
        names.zip([params].into_iter().chain(self.buffers.iter().map(Arg::shared))).collect()
    }

    /// The output of one launch.
    fn output(&self) -> Result<Vec<u32>> {
        self.kernel.launch(Grid::groups(self.problem.groups), &self.arguments())?;
        let mut output = vec![0; self.problem.output_len];
        self.buffers[self.buffers.len() - 1].read_bytes(bytemuck::cast_slice_mut(&mut output))?;
        Ok(output)
    }

    fn seconds(&self, bench: &Bench) -> Result<f64> {
        let arguments = self.arguments();
        let launch = || self.kernel.launch(Grid::groups(self.problem.groups), &arguments);
        bench.warmed_seconds(&self.kernel, launch)
    }
}

fn check(case: &Case, math: Math, found: &[u32], expected: &[u32]) -> Result<()> {
    let same_bits = case.agreement == Agreement::Always
        || (math == Math::Exact && case.agreement != Agreement::Nearly);
    let size =
        expected.iter().take(4096).map(|&bits| f32::from_bits(bits).abs()).fold(0.0, f32::max);
    let agrees = |i: usize| {
        let (a, b) = (f32::from_bits(found[i]), f32::from_bits(expected[i]));
        found[i] == expected[i] || (!same_bits && (a - b).abs() <= 1e-4 * size)
    };
    let wrong: Vec<_> = (0..expected.len()).into_par_iter().filter(|&i| !agrees(i)).collect();
    let allowed =
        if case.agreement == Agreement::Chaotic && !same_bits { expected.len() / 50 } else { 0 };
    let show = |bits: u32| format!("{bits:#x} ({:e})", f32::from_bits(bits));
    ensure!(
        wrong.len() <= allowed,
        "{} of {} words are wrong; word {} is {}, not {}",
        wrong.len(),
        expected.len(),
        wrong[0],
        show(found[wrong[0]]),
        show(expected[wrong[0]])
    );
    Ok(())
}

/// One kernel's seconds in one contest.
struct Outcome {
    contest: &'static Contest,
    peer: &'static str,
    ours: f64,
    theirs: Option<f64>,
}

struct Run {
    cpu: Device,
    nvcc: Option<Nvcc>,
    wgpu: Option<Wgpu>,
    results: Vec<Outcome>,
}

impl Run {
    fn case(&mut self, bench: &mut Bench, case: &Case) -> Result<()> {
        let problem = (case.problem)(1 << case.sizes[usize::from(!bench.on_cpu())]);
        let mut expected = problem.initial.clone();
        expected.resize(problem.output_len, 0);
        (case.plain)(&problem, &mut expected);
        let measure = |bench: &Bench, math| -> Result<_> {
            let loaded = Loaded::new(&bench.device, case, &problem, math)?;
            check(case, math, &loaded.output()?, &expected)?;
            let seconds = loaded.seconds(bench)?;
            let again = Loaded::new(&bench.device, case, &problem, math)?;
            check(case, math, &again.output()?, &expected).context("specialised")?;
            Ok((seconds, loaded.kernel.workgroup_size()))
        };
        let (ours, workgroup) = measure(bench, Math::Exact)?;
        let mut record = |bench: &mut Bench, contest: &'static Contest, ours, peer, theirs| {
            let row = Row::time(
                format!("{}, {}{}", case.name, problem.label, contest.mode),
                ours,
                peer,
                theirs,
            );
            bench.record(row.target(contest.targets[0]).method(contest.method));
            self.results.push(Outcome { contest, peer, ours, theirs });
        };

        if bench.on_cpu() {
            let mut output = expected.clone();
            let rayon = bench
                .peers
                .enabled
                .then(|| timing::host_seconds(|| (case.plain)(&problem, &mut output)));
            record(bench, &AGAINST_RAYON, ours, "Rust, rayon", rayon.transpose()?);
        } else {
            let nvcc = self
                .nvcc
                .as_ref()
                .map(|nvcc| nvcc.run(case.name, &problem, workgroup))
                .transpose()?;
            nvcc.iter()
                .try_for_each(|(output, _)| check(case, Math::Exact, output, &expected))
                .context("nvcc")?;
            record(bench, &AGAINST_NVCC, ours, "nvcc", nvcc.map(|(_, seconds)| seconds));
        }
        if let Some(wgpu) = &mut self.wgpu {
            wgpu.load(case.source, problem.groups, &problem.bindings())?;
            wgpu.launch(1, 1)?;
            check(case, Math::Fast, &wgpu.download()?, &expected).context("wgpu")?;
            let theirs = Some(wgpu.seconds()?);
            record(
                bench,
                if bench.on_cpu() { &AGAINST_LAVAPIPE } else { &AGAINST_VULKAN },
                ours,
                wgpu.name,
                theirs,
            );
            if !bench.on_cpu() {
                let fast = measure(bench, Math::Fast).context("fast maths")?.0;
                record(bench, &FAST_AGAINST_VULKAN, fast, wgpu.name, theirs);
            }
        }
        if !bench.on_cpu() {
            let problem = (case.problem)(1 << case.sizes[0]);
            let output = |device| Loaded::new(device, case, &problem, Math::Exact)?.output();
            ensure!(output(&bench.device)? == output(&self.cpu)?, "the bits differ from the CPU's");
        }
        Ok(())
    }

    fn record_means(&mut self, bench: &mut Bench) {
        let mean = |times: Vec<f64>| {
            (times.iter().map(|time| time.ln()).sum::<f64>() / times.len() as f64).exp()
        };
        self.results.sort_by_key(|result| (result.peer, result.contest.mode));
        for results in
            self.results.chunk_by(|a, b| (a.peer, a.contest.mode) == (b.peer, b.contest.mode))
        {
            let Outcome { contest, peer, .. } = results[0];
            let ours = mean(results.iter().map(|result| result.ours).collect());
            let theirs =
                results.iter().map(|result| result.theirs).collect::<Option<_>>().map(mean);
            if results.len() == CASES.len() {
                let row = Row::time(
                    format!("Geometric mean of {} kernels{}", CASES.len(), contest.mode),
                    ours,
                    peer,
                    theirs,
                );
                bench.record(row.target(contest.targets[1]).method(contest.method));
            }
        }
    }
}

/// The cost of a launch that does next to nothing, and of waiting for it.
fn tiny_launch(bench: &mut Bench, wgpu: Option<&mut Wgpu>) -> Result<()> {
    let case = CASES.iter().find(|case| case.name == "gather").context("no gather kernel")?;
    let problem = (case.problem)(64);
    let loaded = Loaded::new(&bench.device, case, &problem, Math::Exact)?;
    let mut expected = vec![0; problem.output_len];
    (case.plain)(&problem, &mut expected);
    check(case, Math::Exact, &loaded.output()?, &expected)?;
    let arguments = loaded.arguments();
    let ours = bench.seconds(|| {
        loaded.kernel.launch(Grid::groups(1), &arguments).and_then(|()| bench.device.sync())
    })?;
    let theirs = wgpu.map(|wgpu| {
        wgpu.load(case.source, problem.groups, &problem.bindings())?;
        timing::seconds(|calls| wgpu.launch(calls, 1))
    });
    let row = Row::time("A tiny launch and its wait", ours, "wgpu, lavapipe", theirs.transpose()?);
    bench.record(
        row.target(10.0)
            .method("One workgroup gathers 64 floats; each launch is submitted and waited for."),
    );
    Ok(())
}

fn run(bench: &mut Bench) -> Result<()> {
    let wgpu = Wgpu::start(bench);
    let cubin = if bench.on_cuda() { bench.peers.built(&NVCC)? } else { None };
    let mut run = Run {
        cpu: Device::open("cpu")?,
        nvcc: cubin.map(Nvcc::load).transpose()?,
        wgpu,
        results: Vec::new(),
    };
    for case in CASES {
        bench.case(case.name, |bench| run.case(bench, case));
    }
    run.record_means(bench);
    if bench.on_cpu() {
        bench.case("tiny", |bench| tiny_launch(bench, run.wgpu.as_mut()));
    }
    Ok(())
}
