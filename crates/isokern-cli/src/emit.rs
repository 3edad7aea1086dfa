//! `isokern emit`.

use anyhow::{Context, Result, bail};
use isokern::Emit;
use serde_json::json;

use crate::program::ProgramArgs;
use crate::{Common, Usage};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    program: ProgramArgs,
    /// What to print; no device is needed
    #[arg(long, value_parser = ["ir", "ptx", "msl", "clif"])]
    target: String,
    /// The GPU architecture for ptx [default: sm_90]
    #[arg(long, value_name = "sm_NN", value_parser = architecture)]
    arch: Option<u32>,
}

fn architecture(text: &str) -> Result<u32> {
    let number = text.strip_prefix("sm_").unwrap_or(text);
    number.parse().ok().context("expected an architecture such as sm_75 or sm_90")
}

pub fn execute(args: &Args, common: &Common) -> Result<()> {
    let target = match (args.target.as_str(), args.arch) {
        ("ptx", arch) => Emit::Ptx { arch: arch.unwrap_or(90) },
        (_, Some(_)) => bail!(Usage("only `--target ptx` takes `--arch`".into())),
        ("msl", _) => Emit::Msl,
        ("clif", _) => Emit::Clif,
        _ => Emit::Ir,
    };
    let (program, uniforms) = args.program.load()?;
    if let Some((name, _)) = uniforms.first() {
        bail!("the kernel has no override `{name}`; uniforms are set only when it runs");
    }
    let code = isokern::emit(&program, target)?;
    common.report(json!({ "target": args.target, "code": code }), code.trim_end())
}
