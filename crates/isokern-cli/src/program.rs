//! The options that describe a kernel, shared by `run` and `emit`.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use isokern::{Math, Program};

#[derive(clap::Args)]
pub struct ProgramArgs {
    /// WGSL sources, linked into one module
    #[arg(required = true, value_name = "FILE.wgsl")]
    files: Vec<PathBuf>,
    /// The entry point, where there are several
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// A linked alias or constant: T=f32, TILE=16
    #[arg(long, value_name = "NAME=TEXT", value_parser = assignment)]
    define: Vec<(String, String)>,
    /// An override or a uniform; NAME.FIELD for a field of a uniform or immediate. Commas part
    /// the components of a vector
    #[arg(long, value_name = "NAME=VALUE", value_parser = assignment)]
    set: Vec<(String, String)>,
    /// Fast allows fusion and hardware approximations, so bits may differ between devices
    #[arg(long, default_value = "exact", value_parser = ["exact", "fast"])]
    math: String,
}

/// Splits `NAME=VALUE`.
pub fn assignment(text: &str) -> Result<(String, String)> {
    match text.split_once('=') {
        Some((name, value)) if !name.is_empty() && !value.is_empty() => {
            Ok((name.into(), value.into()))
        }
        _ => bail!("expected a name, `=` and a value"),
    }
}

/// Refuses a name that an option was given twice, as one of the two values would be lost.
pub fn each_once<T>(option: &str, pairs: &[(String, T)]) -> Result<()> {
    let mut seen = std::collections::HashSet::new();
    match pairs.iter().find(|(name, _)| !seen.insert(name)) {
        Some((name, _)) => bail!(crate::Usage(format!("`{option} {name}=` is given twice"))),
        None => Ok(()),
    }
}

fn override_value(text: &str) -> Option<f64> {
    match (text, text.strip_prefix("0x")) {
        ("true", _) => Some(1.0),
        ("false", _) => Some(0.0),
        (_, Some(digits)) => u32::from_str_radix(digits, 16).ok().map(f64::from),
        _ => text.parse().ok(),
    }
}

impl ProgramArgs {
    /// Reads the sources. Also gives each `--set` that names no override, and so is for a uniform.
    pub fn load(&self) -> Result<(Program, Vec<(&str, &str)>)> {
        each_once("--define", &self.define)?;
        each_once("--set", &self.set)?;
        let mut program = Program {
            entry: self.entry.clone(),
            defines: self.define.iter().cloned().collect(),
            math: if self.math == "fast" { Math::Fast } else { Math::Exact },
            ..Program::default()
        };
        for path in &self.files {
            let name = path.display().to_string();
            let text =
                crate::files::read_text(path).with_context(|| format!("cannot read {name}"))?;
            program = program.link(name, text);
        }
        // Only parsing tells an override from a uniform, and a cached kernel is otherwise spared it.
        let may_have_overrides = program.sources.iter().any(|it| it.text.contains("override"));
        let overrides = match may_have_overrides && !self.set.is_empty() {
            true => isokern::override_names(&program)?,
            false => Vec::new(),
        };
        let mut uniforms = Vec::new();
        for (name, text) in &self.set {
            if overrides.contains(name) || name.parse::<u16>().is_ok() {
                let value = override_value(text)
                    .with_context(|| format!("override `{name}` needs a number, not `{text}`"))?;
                program = program.set_override(name, value);
            } else {
                uniforms.push((name.as_str(), text.as_str()));
            }
        }
        Ok((program, uniforms))
    }
}
