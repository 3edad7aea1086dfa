//! Drives `peers/wgpu`, a program of its own so that wgpu changes nothing in how isokern is built.

use std::io::{Read, Write};
use std::process::{Child, ChildStdin, ChildStdout, Stdio};

use anyhow::{Context, Result};

use crate::bench::Bench;
use crate::timing;

pub struct Wgpu {
    /// As a row names the peer.
    pub name: &'static str,
    child: Child,
    input: ChildStdin,
    output: ChildStdout,
}

impl Wgpu {
    /// Starts wgpu on the benchmark's kind of device, if `wgpu-peer` is built and finds an adapter.
    pub fn start(bench: &Bench) -> Option<Self> {
        let skip = |error| println!("  skipped wgpu: {error:#}");
        bench.peers.enabled.then(|| Self::spawn(bench.on_cpu()))?.map_err(skip).ok()
    }

    fn spawn(cpu: bool) -> Result<Self> {
        let mut command = super::rust_peer("wgpu");
        command.arg(if cpu { "cpu" } else { "gpu" }).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut child = command.spawn().context("wgpu-peer is neither built nor on the PATH")?;
        let (input, output) = child.stdin.take().zip(child.stdout.take()).context("no pipes")?;
        let mut wgpu = Self {
            name: if cpu { "wgpu, lavapipe" } else { "wgpu, Vulkan" },
            child,
            input,
            output,
        };
        println!("  wgpu runs on {}", String::from_utf8(wgpu.receive()?)?);
        Ok(wgpu)
    }

    fn numbers(&mut self, numbers: &[usize]) -> Result<()> {
        Ok(numbers
            .iter()
            .try_for_each(|&number| self.input.write_all(&(number as u64).to_le_bytes()))?)
    }

    fn send(&mut self, bytes: &[u8]) -> Result<()> {
        self.numbers(&[bytes.len()])?;
        Ok(self.input.write_all(bytes)?)
    }

    fn receive(&mut self) -> Result<Vec<u8>> {
        let mut len = [0; 8];
        self.output.read_exact(&mut len).context("wgpu-peer stopped")?;
        let mut bytes = vec![0; u64::from_le_bytes(len) as usize];
        self.output.read_exact(&mut bytes)?;
        Ok(bytes)
    }

    /// Compiles a kernel. Each binding is its length in words and what it begins with: first the
    /// uniform, and last the output.
    pub fn load(
        &mut self,
        source: &str,
        groups: [usize; 2],
        bindings: &[(usize, &[u32])],
    ) -> Result<()> {
        self.send(b"load")?;
        self.send(source.as_bytes())?;
        self.numbers(&[groups[0], groups[1], bindings.len()])?;
        bindings.iter().try_for_each(|&(len, words)| {
            self.numbers(&[len * 4])?;
            self.send(bytemuck::cast_slice(words))
        })
    }

    /// The seconds that `rounds` submissions take, each of `launches` dispatches and a wait.
    pub fn launch(&mut self, rounds: u64, launches: u64) -> Result<f64> {
        self.send(b"launch")?;
        self.numbers(&[rounds as usize, launches as usize])?;
        Ok(f64::from_le_bytes(self.receive()?[..].try_into()?))
    }

    /// Seconds for one of many dispatches in a pass.
    pub fn seconds(&mut self) -> Result<f64> {
        timing::seconds(|calls| self.launch(1, calls))
    }

    pub fn download(&mut self) -> Result<Vec<u32>> {
        self.send(b"download")?;
        Ok(bytemuck::pod_collect_to_vec(&self.receive()?))
    }
}

impl Drop for Wgpu {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
