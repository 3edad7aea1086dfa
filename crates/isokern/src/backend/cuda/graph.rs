//! Recorded commands as a CUDA graph.

use std::ptr::{null, null_mut};
use std::sync::Arc;

use cudarc::driver::sys::{self, CUgraph, CUgraphExec, CUgraphNode, CUresult, CUstream};

use super::Cuda;
use super::driver::{Context, Handle, Stream};
use super::function::Function;
use crate::Result;
use crate::backend::{Command, Graph, Launch};

pub(super) struct CudaGraph {
    /// It owns the nodes.
    template: Handle<CUgraph>,
    runnable: Handle<CUgraphExec>,
    /// The last node of each command.
    nodes: Vec<Handle<CUgraphNode>>,
    context: Arc<Context>,
}

impl CudaGraph {
    /// Queues the commands on a stream of their own that captures them, which also keeps the early
    /// starts between kernels.
    pub unsafe fn capture(cuda: &Cuda, commands: &[Command]) -> Result<Self> {
        let context = &cuda.context;
        let capturing = Stream::new(context)?;
        let stream = capturing.raw();
        let (template, runnable) = (Handle(null_mut()), Handle(null_mut()));
        let mut graph = Self { template, runnable, nodes: Vec::new(), context: context.clone() };
        // SAFETY: the commands were checked; the stream is ours, and its capture always ends.
        unsafe {
            let mode = sys::CUstreamCaptureMode::CU_STREAM_CAPTURE_MODE_RELAXED;
            let captured = (context
                .call("recording", || sys::cuStreamBeginCapture_v2(stream, mode)))
            .and_then(|()| commands.iter().try_for_each(|c| graph.add(cuda, stream, c)));
            let ended = context.raw_call(|| sys::cuStreamEndCapture(stream, &mut graph.template.0));

            captured.and(context.check("recording", ended))?;
            let build = |out| sys::cuGraphInstantiateWithFlags(out, graph.template.0, 0);
            graph.runnable = Handle(context.make("building a graph", build)?);
        }
        Ok(graph)
    }

    unsafe fn add(&mut self, cuda: &Cuda, stream: CUstream, command: &Command) -> Result<()> {
        let (mut last, mut count) = (null(), 0);
        // SAFETY: the caller's promise; the driver points `last` at `count` nodes.
        unsafe {
            cuda.queue(stream, command)?;
            self.context.make("recording", |status| {
                let (id, graph) = (null_mut(), null_mut());
                sys::cuStreamGetCaptureInfo_v2(stream, status, id, graph, &mut last, &mut count)
            })?;
            self.nodes.push(Handle(if count == 1 { *last } else { null_mut() }));
        }
        Ok(())
    }
}

impl Graph for CudaGraph {
    unsafe fn update(&mut self, index: usize, launch: &Launch) -> Result<()> {
        // SAFETY: that command was a launch.
        unsafe { Function::update(self.runnable.0, self.nodes[index].0, launch) }
    }

    unsafe fn replay(&mut self) -> Result<()> {
        // SAFETY: the caller keeps the graph's code and memory alive.
        let launch = || unsafe { sys::cuGraphLaunch(self.runnable.0, self.context.stream()) };
        self.context.call("replaying", launch)
    }
}

impl Drop for CudaGraph {
    fn drop(&mut self) {
        // SAFETY: nothing else has them; the driver keeps a graph until its launches are done.
        let _ = self.context.raw_call(|| unsafe {
            if !self.runnable.0.is_null() {
                let _ = sys::cuGraphExecDestroy(self.runnable.0);
            }
            if self.template.0.is_null() {
                return CUresult::CUDA_SUCCESS;
            }
            sys::cuGraphDestroy(self.template.0)
        });
    }
}
