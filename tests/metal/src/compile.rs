//! Compiles MSL as C++ against `include/metal_stdlib`, with a C entry point for each kernel.

use std::collections::HashMap;
use std::ffi::CString;
use std::fmt::Write;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use crate::fibres::Invocation;
use crate::{ignores, rule};

/// Contraction is allowed even across statements, unless the source forbids it.
const FLAGS: &str = "-std=c++17 -O1 -march=x86-64-v3 -ffp-contract=fast-honor-pragmas -w -shared -fPIC \
    -nostdinc -nostartfiles -nostdlib++ -fno-exceptions -fno-strict-aliasing -fno-math-errno \
    -fexcess-precision=16 -Xclang -cl-single-precision-constant";

pub type Library = HashMap<String, Arc<Kernel>>;

pub struct Kernel {
    pub run: unsafe extern "C" fn(&Invocation),
    pub identity: String,
    pub most_threads: usize,
    /// Whether its invocations wait for each other.
    pub cooperates: bool,
}

pub fn library(msl: &str, exact: bool) -> Result<Library, String> {
    let mut source = adapted(msl);
    let mut kernels = Vec::new();
    for (position, start) in msl.match_indices("kernel void ") {
        let (name, rest) =
            msl[position + start.len()..].split_once('(').ok_or("a kernel has no parameters")?;
        let parameters = rest.split_once('{').and_then(|(head, _)| head.rsplit_once(')'));
        let arguments = arguments(parameters.ok_or("a kernel has no body")?.0)?;
        let wrapper = format!("extern \"C\" void run_{name}(const stand_in::Invocation &at)");
        writeln!(source, "{wrapper} {{ {name}({arguments}); }}").unwrap();
        let line = msl[..position].lines().last().unwrap_or_default();
        kernels.push((name, number_in(line, "max_total_threads_per_threadgroup(").unwrap_or(1024)));
    }
    let mut hasher = DefaultHasher::new();
    (&source, exact, FLAGS, include_str!("../include/metal_stdlib")).hash(&mut hasher);
    let hash = format!("{:016x}", hasher.finish());
    let path = CString::new(shared_object(&source, exact, &hash)?.to_str().unwrap()).unwrap();
    // SAFETY: the library has no initialisers. It is never closed.
    let handle = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_NOW) };
    rule!(!handle.is_null(), "{path:?} does not load");
    let cooperates = ["_barrier(", "simd_", "simdgroup_"].iter().any(|word| source.contains(word));
    let kernel = |(name, most_threads): (&str, usize)| {
        let symbol = CString::new(format!("run_{name}")).unwrap();
        // SAFETY: the wrapper above has this signature.
        let run = unsafe {
            std::mem::transmute::<*mut _, unsafe extern "C" fn(&Invocation)>(libc::dlsym(
                handle,
                symbol.as_ptr(),
            ))
        };
        (
            name.to_owned(),
            Arc::new(Kernel { run, identity: format!("{hash} {name}"), most_threads, cooperates }),
        )
    };
    Ok(kernels.into_iter().map(kernel).collect())
}

fn number_in(text: &str, prefix: &str) -> Option<usize> {
    text.split_once(prefix)?.1.split_once(')')?.0.parse().ok()
}

/// The source, with the same line numbers, as C++ needs it.
fn adapted(msl: &str) -> String {
    let (mut source, mut loop_ends) = (String::new(), Vec::new());
    let uses_simd = msl.contains("simd_") || msl.contains("simdgroup_");
    for line in msl.lines() {
        let (code, indent) = (line.trim_start(), line.len() - line.trim_start().len());
        if (ignores("barrier") && code.contains("threadgroup_barrier("))
            || (ignores("pragma") && code.starts_with("#pragma"))
        {
            source.push('\n');
            continue;
        }
        if code == "while(true) {" {
            loop_ends.push(indent);
        } else if code == "}" && loop_ends.pop_if(|start| *start == indent).is_some() && uses_simd {
            // The lanes that are furthest behind run first, so this has them end each pass together.
            source += "stand_in::stand_in_exchange(__LINE__, 0);";
        }
        // naga overloads a helper on the address space alone, which is no difference here.
        source += &line.replace("threadgroup A *atomic_ptr", "A **atomic_ptr");
        source.push('\n');
    }
    source
}

/// What to pass for each parameter of a kernel.
fn arguments(parameters: &str) -> Result<String, String> {
    let mut threadgroup_index = 0..;
    let argument = |parameter: &str| {
        let kind = if parameter.contains('*') { "Pointer" } else { "Argument" };
        let position = |x: &str| {
            let [x, y, z] = [0, 1, 2].map(|axis| x.replace('#', &axis.to_string()));
            format!("stand_in::Position{{{x}, {y}, {z}}}")
        };
        let memory = |list: &str, index: usize| match kind {
            "Pointer" => format!("stand_in::Pointer{{{{at.{list}[{index}]}}}}"),
            _ => format!("stand_in::Argument{{at.{list}[{index}]}}"),
        };
        let attribute =
            parameter.split_once("[[").map(|(_, rest)| rest.trim().trim_end_matches(']'));
        Ok(match (attribute, number_in(parameter, "[[buffer(")) {
            (_, Some(index @ ..31)) => memory("buffers", index),
            (None, _) if parameter.trim_start().starts_with("threadgroup ") => {
                memory("groups", threadgroup_index.next().unwrap())
            }
            (Some("thread_index_in_threadgroup"), _) => {
                "at.index[0] + at.size[0] * (at.index[1] + at.size[1] * at.index[2])".into()
            }
            (Some("thread_position_in_threadgroup"), _) => position("at.index[#]"),
            (Some("thread_position_in_grid"), _) => {
                position("at.group[#] * at.size[#] + at.index[#]")
            }
            (Some("threadgroup_position_in_grid"), _) => position("at.group[#]"),
            (Some("threadgroups_per_grid"), _) => position("at.count[#]"),
            _ => return Err(format!("the stand-in cannot pass `{}`", parameter.trim())),
        })
    };
    let parameters = parameters.split(',').filter(|parameter| !parameter.trim().is_empty());
    Ok(parameters.map(argument).collect::<Result<Vec<_>, _>>()?.join(", "))
}

fn shared_object(source: &str, exact: bool, hash: &str) -> Result<PathBuf, String> {
    let folder =
        PathBuf::from(std::env::var_os("STAND_IN_FOLDER").expect("STAND_IN_FOLDER is set"));
    let path = folder.join(format!("{hash}.so"));
    if path.exists() {
        return Ok(path);
    }
    // SAFETY: it has no preconditions.
    let own = folder.join(format!("{hash}-{}", unsafe { libc::gettid() }));
    let input = own.with_extension("cpp");
    std::fs::write(&input, source).expect("the folder is writable");
    let output = Command::new(std::env::var_os("CLANG").unwrap_or("clang++".into()))
        .args(FLAGS.split_whitespace())
        .args((!exact).then_some("-funsafe-math-optimizations"))
        .arg(concat!("-I", env!("CARGO_MANIFEST_DIR"), "/include"))
        .args([input.as_os_str(), "-o".as_ref(), own.as_os_str(), "-lm".as_ref()])
        .output()
        .expect("clang runs");
    if !output.status.success() {
        return Err(String::from_utf8_lossy(&output.stderr).into());
    }
    std::fs::rename(input, path.with_extension("cpp"))
        .and(std::fs::rename(own, &path))
        .expect("both exist");
    Ok(path)
}
