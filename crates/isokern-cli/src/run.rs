//! `isokern run`.

use std::collections::{BTreeSet, HashSet};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use isokern::{Arg, Device, Grid, Options, Origin, Program, Role};
use serde::Serialize;
use serde_json::json;

use crate::bind::{self, Contents};
use crate::digest::Digest;
use crate::files::{Format, Staged};
use crate::output::{self, remark};
use crate::program::{ProgramArgs, assignment, each_once};
use crate::{Common, Usage};

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("grid").required(true))]
pub struct Args {
    #[command(flatten)]
    program: ProgramArgs,
    /// The number of workgroups
    #[arg(long, value_name = "X[,Y[,Z]]", group = "grid", value_parser = counts)]
    groups: Option<[usize; 3]>,
    /// The number of invocations, rounded up to whole workgroups
    #[arg(long, value_name = "X[,Y[,Z]]", group = "grid", value_parser = counts)]
    threads: Option<[usize; 3]>,
    /// A binding's contents: FILE.npy, raw FILE.bin, FILE.obj for a scene, zeros:N or zeros:HxW
    #[arg(long, value_name = "NAME=CONTENTS", value_parser = bind::parse)]
    bind: Vec<(String, Contents)>,
    /// Save a binding after the first launch, as .npy, .bin or .png
    #[arg(long, value_name = "NAME=FILE", value_parser = destination)]
    save: Vec<(String, String)>,
    /// Then launch N more times, back to back, and time them
    #[arg(long, value_name = "N", default_value_t = 0, hide_default_value = true)]
    repeat: u64,
}

fn counts(text: &str) -> Result<[usize; 3]> {
    let mut counts = [1; 3];
    for (axis, count) in text.split(',').enumerate() {
        let count = count.trim().parse().with_context(|| format!("`{count}` is not a count"))?;
        *counts.get_mut(axis).context("a grid has at most three axes")? = count;
    }
    Ok(counts)
}

fn destination(text: &str) -> Result<(String, String)> {
    let (name, file) = assignment(text)?;
    ensure!(Format::of(file.as_ref()).is_some(), "the file must end in .npy, .bin or .png");
    Ok((name, file))
}

/// What happened on one device.
#[derive(Serialize)]
struct Report {
    device: String,
    compile_ms: f64,
    cache: &'static str,
    first_launch_ms: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    launch_us: Option<f64>,
    digest: String,
    /// What may differ between devices.
    notes: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    printed: Vec<String>,
}

pub fn execute(args: &Args, common: &Common) -> Result<()> {
    each_once("--bind", &args.bind)?;
    let (program, uniforms) = args.program.load()?;
    let devices = common.open_each(Options { keep_prints: true, ..Options::default() })?;
    let mut destinations = HashSet::new();
    for (_, file) in &args.save {
        Staged::check(file.as_ref())?;
        let is_new = destinations.insert(std::path::absolute(file)?);
        ensure!(is_new, Usage(format!("two `--save` options name {file}")));
    }
    let (mut reports, mut files, mut failure) = (Vec::new(), Vec::new(), None);
    for device in &devices {
        // The checker is there for its digest and its findings; it would take long to time.
        let slow = common.wants_all() && device.name() == "check";
        let repeat = if slow { args.repeat.min(1) } else { args.repeat };
        let job = Job { args, program: &program, uniforms: &uniforms, device, repeat };
        let report = job.run(reports.is_empty().then_some(&mut files));
        let printed = device.take_prints();
        if !common.json {
            printed.iter().try_for_each(output::print)?;
        }
        match report {
            Ok(report) => reports.push(Report { printed, ..report }),
            Err(error) if common.wants_all() => {
                failure = Some(error.context(format!("on {}", device.name())));
                break;
            }
            Err(error) => return Err(error),
        }
    }
    // Files take their names last, as a later device may read one of them as its input.
    if failure.is_none() {
        files.into_iter().try_for_each(Staged::publish)?;
    }
    if !reports.is_empty() {
        show(&reports, common)?;
    }
    failure.map_or(Ok(()), Err)
}

struct Job<'a> {
    args: &'a Args,
    program: &'a Program,
    uniforms: &'a [(&'a str, &'a str)],
    device: &'a Device,
    repeat: u64,
}

fn timed<T>(work: impl FnOnce() -> isokern::Result<T>) -> Result<(T, Duration)> {
    let start = Instant::now();
    Ok((work()?, start.elapsed()))
}

impl Job<'_> {
    /// Adds the outputs to `files`, if that is given.
    fn run(&self, files: Option<&mut Vec<Staged>>) -> Result<Report> {
        let Self { args, device, .. } = *self;
        let (kernel, compile) = timed(|| device.compile(self.program))?;
        let arrays: Vec<_> = (args.bind.iter())
            .map(|(name, contents)| Ok((name.as_str(), bind::load(&kernel, name, contents)?)))
            .collect::<Result<_>>()?;
        let bound = |name: &str| arrays.iter().find(|(own, _)| *own == name)?.1.array();
        let mut saved = Vec::new();
        for (name, file) in &args.save {
            let Some(array) = bound(name) else {
                bail!("cannot save `{name}`, as no --bind gives an array that name");
            };
            array.check_format(file.as_ref())?;
            saved.push((array, file));
        }
        let arguments: Vec<_> = (arrays.iter().map(|(name, it)| (*name, it.arg())))
            .chain(self.uniforms.iter().map(|&(name, text)| (name, Arg::text(text))))
            .collect();
        let grid =
            args.groups.map_or(Grid::threads(args.threads.unwrap_or_default()), Grid::groups);
        let launch = |times: u64| {
            (0..times).try_for_each(|_| kernel.launch(grid, &arguments))?;
            device.sync()
        };

        device.sync()?;
        let ((), first) = timed(|| launch(1))?;
        let mut digest = Digest::default();
        for binding in kernel.interface().bindings.iter().filter(|it| it.role == Role::ReadWrite) {
            if let Some(array) = bound(&binding.name) {
                digest.add_binding(&binding.layout, &array.buffer)?;
            }
        }
        if let Some(files) = files {
            for (array, path) in saved {
                array.write(files.push_mut(Staged::create(path.as_ref())?))?;
            }
        }
        let ((), repeats) = timed(|| launch(self.repeat))?;

        let mut notes: Vec<_> = device.take_notes().iter().map(ToString::to_string).collect();
        if notes.is_empty() {
            notes.extend(kernel.interface().caveats.iter().map(|caveat| match &caveat.location {
                Some(location) => format!("{location}: {}", caveat.message),
                None => caveat.message.clone(),
            }));
        }
        Ok(Report {
            device: device.name().into(),
            compile_ms: compile.as_secs_f64() * 1e3,
            cache: if kernel.origin() == Origin::Disk { "hit" } else { "miss" },
            first_launch_ms: first.as_secs_f64() * 1e3,
            launch_us: (self.repeat > 0).then(|| repeats.as_secs_f64() * 1e6 / self.repeat as f64),
            digest: digest.to_string(),
            notes,
            printed: Vec::new(),
        })
    }
}

fn show(reports: &[Report], common: &Common) -> Result<()> {
    let repeated = reports[0].launch_us.is_some();
    let titles = ["device", "compile", "cache", "first launch", "each repeat", "digest"];
    let mut rows = vec![titles.map(String::from).to_vec()];
    rows.extend(reports.iter().map(|report| {
        vec![
            report.device.clone(),
            format!("{:.1} ms", report.compile_ms),
            report.cache.into(),
            format!("{:.3} ms", report.first_launch_ms),
            format!("{:.1} us", report.launch_us.unwrap_or_default()),
            report.digest.clone(),
        ]
    }));
    if !repeated {
        rows.iter_mut().for_each(|row| drop(row.remove(4)));
    }
    let json = if common.wants_all() { json!(reports) } else { json!(reports[0]) };
    common.report(json, output::table(&rows))?;
    let notes: BTreeSet<_> = reports.iter().flat_map(|it| &it.notes).collect();
    notes.into_iter().for_each(|note| remark(format_args!("note: {note}")));
    if reports.iter().any(|report| report.digest != reports[0].digest) {
        remark("note: the digests differ; docs/numerics.md lists what can cause that");
    }
    Ok(())
}
