//! The peers that are programs of their own: CUDA C++, Python, CubeCL and wgpu.
//!
//! A peer whose tool is not installed is skipped aloud. One that fails is an error.

mod native;
pub mod wgpu;

use std::collections::HashMap;
use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, Output, Stdio};

use anyhow::{Context, Result, ensure};
pub use native::native;

/// A file of `peers/`, built into this program so that it runs away from the repository.
pub struct Source {
    pub name: &'static str,
    pub text: &'static str,
    /// Further arguments of the compiler.
    pub flags: &'static [&'static str],
}

/// The [`Source`] of a file in `peers/`, then any compiler flags.
macro_rules! source {
    ($name:literal $(, $flag:literal)*) => {
        $crate::peer::Source {
            name: $name,
            text: include_str!(concat!(env!("CARGO_MANIFEST_DIR"), "/peers/", $name)),
            flags: &[$($flag),*],
        }
    };
}
pub(crate) use source;

/// What a peer printed, as lines of a key, a space and a number. Empty if the peer was skipped.
#[derive(Clone, Default)]
pub struct Figures(Option<HashMap<String, f64>>);

impl Figures {
    /// `None` if the peer was skipped, and an error if it ran but left the key out.
    pub fn get(&self, key: &str) -> Result<Option<f64>> {
        self.0
            .as_ref()
            .map(|map| map.get(key).copied().with_context(|| format!("the peer gave no `{key}`")))
            .transpose()
    }

    /// Runs a peer to its end.
    pub fn of(command: &mut Command) -> Result<Self> {
        let text = succeeded(command.output()?).with_context(|| format!("running {command:?}"))?;
        let figure = |line: &str| {
            line.rsplit_once(' ').and_then(|(key, n)| Some((key.to_owned(), n.parse().ok()?)))
        };
        Ok(Self(Some(text.lines().filter_map(figure).collect())))
    }
}

/// The program of a crate in `peers/`: its release build there, or else the one on the PATH.
fn rust_peer(name: &str) -> Command {
    let built = format!("{}/peers/{name}/target/release/{name}-peer", env!("CARGO_MANIFEST_DIR"));
    Command::new(if fs::exists(&built).unwrap_or(false) { built } else { format!("{name}-peer") })
}

pub fn succeeded(output: Output) -> Result<String> {
    ensure!(
        output.status.success(),
        "{}\n{}",
        output.status,
        String::from_utf8_lossy(&output.stderr)
    );
    Ok(String::from_utf8(output.stdout)?)
}

pub struct Peers {
    /// False under `--no-peers`.
    pub enabled: bool,
    folder: tempfile::TempDir,
    /// The builds that were started, each with its compiler until that has been waited for.
    builds: HashMap<&'static str, Option<Child>>,
    cubecl: Option<Figures>,
}

impl Peers {
    pub fn new(enabled: bool) -> Result<Self> {
        let (folder, builds) = (tempfile::tempdir()?, HashMap::new());
        let peers = Self { enabled, folder, builds, cubecl: None };
        peers.unpack(&source!("common.cuh"))?;
        peers.unpack(&source!("common.py"))?;
        Ok(peers)
    }

    /// A path in the scratch folder, where peers run.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn unpack(&self, source: &Source) -> Result<PathBuf> {
        let path = self.path(source.name);
        fs::write(&path, source.text)?;
        Ok(path)
    }

    /// Starts nvcc on a source, and returns at once.
    pub fn build(&mut self, source: &Source) -> Result<()> {
        if !self.enabled || self.builds.contains_key(source.name) {
            return Ok(());
        }
        let mut nvcc = Command::new("nvcc");
        nvcc.args(["-O3", "-std=c++17", "-arch=native", "-o"])
            .arg(self.path(source.name).with_extension("out"));
        match nvcc.arg(self.unpack(source)?).args(source.flags).stderr(Stdio::piped()).spawn() {
            Ok(child) => drop(self.builds.insert(source.name, Some(child))),
            Err(error) => println!("skipped {}: nvcc: {error}", source.name),
        }
        Ok(())
    }

    /// Waits for what nvcc makes of one of the suite's `cuda` sources.
    pub fn built(&mut self, source: &Source) -> Result<Option<PathBuf>> {
        let Some(build) = self.builds.get_mut(source.name) else { return Ok(None) };
        if let Some(nvcc) = build.take() {
            succeeded(nvcc.wait_with_output()?)
                .with_context(|| format!("building {}", source.name))?;
        }
        Ok(Some(self.path(source.name).with_extension("out")))
    }

    /// Runs one of the suite's `cuda` sources.
    pub fn cuda(&mut self, source: &Source, arguments: &[&str]) -> Result<Figures> {
        let Some(program) = self.built(source)? else { return Ok(Figures::default()) };
        Figures::of(Command::new(program).args(arguments).current_dir(&self.folder))
    }

    /// What `peers/cubecl` measures on the first CUDA GPU. It runs once.
    pub fn cubecl(&mut self) -> Result<Figures> {
        if self.enabled && self.cubecl.is_none() {
            self.cubecl = Some(match Figures::of(&mut rust_peer("cubecl")) {
                Err(error) if error.is::<std::io::Error>() => {
                    println!("  skipped CubeCL: cubecl-peer is neither built nor on the PATH");
                    Figures::default()
                }
                figures => figures?,
            });
        }
        Ok(self.cubecl.clone().unwrap_or_default())
    }

    /// Runs a Python script, if the package that it `needs` is installed.
    pub fn python(&self, source: &Source, needs: &str, arguments: &[&str]) -> Result<Figures> {
        const FIND: &str =
            "import importlib.util, sys; sys.exit(not importlib.util.find_spec(sys.argv[1]))";
        if !self.enabled {
            return Ok(Figures::default());
        }
        if !Command::new("python3")
            .args(["-c", FIND, needs])
            .status()
            .is_ok_and(|status| status.success())
        {
            println!("  skipped {}: python3 has no {needs}", source.name);
            return Ok(Figures::default());
        }
        Figures::of(
            Command::new("python3")
                .arg(self.unpack(source)?)
                .args(arguments)
                .current_dir(&self.folder),
        )
    }
}
