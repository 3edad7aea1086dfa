//! Runs one case and judges what it gave.

use super::Outcome;
use super::case::{Case, Contents, Report};
use super::value::{self, Tolerance};
use crate::{Arg, Device, DynBuffer, Error, Grid, Kernel, Math, Role, Scalar};

/// The reason for a failure, or something better.
type Verdict<T> = Result<T, String>;

pub(super) fn judge(
    device: &Device,
    case: &Case,
    kernel: crate::Result<Kernel>,
) -> Verdict<Outcome> {
    let lacking = || case.needs.iter().filter(|(_, need)| !need.is_met(device.capabilities()));
    if let Some((name, _)) = lacking().next() {
        let must_refuse = case.error.is_none() && lacking().any(|(_, need)| need.is_enforced());
        return match kernel {
            Ok(_) if must_refuse => Err(format!("it compiled on a device that lacks {name}")),
            Err(error) if must_refuse && !matches!(error, Error::Unsupported(_)) => {
                Err(format!("it needs {name}, but was not refused as unsupported: {error}"))
            }
            _ => Ok(Outcome::Skipped(name.clone())),
        };
    }
    if let Some(expected) = &case.error {
        return refusal(expected, kernel.err().ok_or("it compiled, but must not")?);
    }
    let largest = device.capabilities().max_buffer_bytes;
    if case.bindings.values().any(|contents| contents.zeros.unwrap_or(0) as u64 > largest) {
        return Ok(Outcome::Skipped("larger buffers".into()));
    }
    if !case.prints.is_empty() && device.0.prints.is_none() {
        return Ok(Outcome::Skipped("Options::keep_prints".into()));
    }
    let outcome = launch(device, case, &kernel.map_err(text)?, false);
    if case.bindings.values().any(|contents| contents.zeros.is_some()) {
        // Fresh host memory is zero at no cost, but gigabytes from the pool would be cleared.
        device.trim();
    }
    let outcome = outcome?;
    if case.specialise {
        let kernel = device.compile(&with_uniform_inputs(case)).map_err(text)?;
        let again =
            launch(device, case, &kernel, true).map_err(|why| format!("specialised: {why}"))?;
        if again != outcome && device.capabilities().exact {
            return Err("specialising it changed the bits".into());
        }
    }
    Ok(outcome)
}

fn text(error: Error) -> String {
    error.to_string()
}

impl Report {
    fn matches(&self, message: &str) -> bool {
        message.contains(&self.text) && message.contains(&format!("{}:{}:", self.file, self.line))
    }
}

fn refusal(expected: &Report, error: Error) -> Verdict<Outcome> {
    // A snippet quotes the line, and with it the directive, which must not count as the message.
    let message = error.to_string().replace(&format!("//! error {}", expected.text), "");
    if matches!(error, Error::Source(_) | Error::Unsupported(_)) && expected.matches(&message) {
        return Ok(Outcome::Passed(Vec::new()));
    }
    Err(format!("expected `{}` at line {}, but got: {error}", expected.text, expected.line))
}

/// The program with its inputs of fixed size as uniforms, whose values a specialised kernel knows.
fn with_uniform_inputs(case: &Case) -> crate::Program {
    let mut program = case.program.clone();
    for source in &mut program.sources {
        let edit = |line: &str| match line.contains("array<") {
            true => line.to_owned(),
            false => line.replace("var<storage>", "var<uniform>"),
        };
        source.text = source.text.split_inclusive('\n').map(edit).collect::<String>().into();
    }
    program
}

enum Bound {
    Value(Vec<u8>),
    Buffer(DynBuffer),
}

fn bind(kernel: &Kernel, name: &str, contents: &Contents) -> crate::Result<Bound> {
    let binding = kernel.interface().bindings.iter().find(|binding| binding.name == name);
    let binding = binding.ok_or_else(|| Error::Call(format!("there is no binding `{name}`")))?;
    let bytes = value::to_bytes(&contents.before);
    let scalar = binding.layout.scalar().unwrap_or(Scalar::U8);
    Ok(if binding.role == Role::Uniform {
        Bound::Value(bytes)
    } else if bytes.is_empty() {
        let size = contents.zeros.unwrap_or_else(|| value::to_bytes(&contents.after).len());
        Bound::Buffer(kernel.device().zeros_dyn(scalar, size / scalar.size() as usize)?)
    } else {
        Bound::Buffer(kernel.device().upload_dyn(scalar, &bytes)?)
    })
}

fn launch(device: &Device, case: &Case, kernel: &Kernel, specialise: bool) -> Verdict<Outcome> {
    let bound: crate::Result<Vec<_>> =
        case.bindings.iter().map(|(name, contents)| bind(kernel, name, contents)).collect();
    let bound = match bound {
        Err(Error::OutOfMemory { .. }) => return Ok(Outcome::Skipped("more memory".into())),
        bound => bound.map_err(text)?,
    };
    let args: Vec<_> = (case.bindings.keys().zip(&bound))
        .map(|(name, bound)| match bound {
            Bound::Value(bytes) => (&**name, Arg::bytes(bytes)),
            Bound::Buffer(buffer) => (&**name, Arg::shared(buffer)),
        })
        .collect();
    if specialise {
        kernel.specialise(&args).map_err(text)?;
    }
    let grid = case.grid.unwrap_or(Grid::groups(1));
    let ran = kernel.launch(grid, &args).and_then(|()| device.sync());
    match (ran, case.fault.as_ref().filter(|_| device.name() == "check")) {
        (Err(Error::Check(findings)), Some(fault))
            if findings.iter().any(|finding| fault.matches(&finding.to_string())) => {}
        (Err(error), _) => return Err(text(error)),
        (Ok(()), Some(fault)) => return Err(format!("line {}: no fault was found", fault.line)),
        (Ok(()), None) => {}
    }
    let printed = device.take_prints();
    if printed != case.prints {
        return Err(format!("it printed {printed:?}, not {:?}", case.prints));
    }

    let exact = device.capabilities().exact;
    let tolerance = if exact { Tolerance::Ulps(case.ulps) } else { Tolerance::Loose };
    let (mut seen, mut wrong) = (Vec::new(), Vec::new());
    for (contents, bound) in case.bindings.values().zip(&bound) {
        if let (Bound::Buffer(buffer), [_, ..]) = (bound, &contents.after[..]) {
            match value::compare(&contents.after, &buffer.to_bytes().map_err(text)?, tolerance) {
                Ok(bytes) => seen.extend(bytes),
                Err(lines) => wrong.extend(lines),
            }
        }
    }
    if case.program.math == Math::Fast {
        seen.clear();
    }
    if wrong.is_empty() { Ok(Outcome::Passed(seen)) } else { Err(wrong.join("\n")) }
}
