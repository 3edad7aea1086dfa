//! An expression in the order in which a kernel computes it, apart from the data that it reads.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{DynExpr, Function, Kind, Lanes, Node, Op};
use crate::array::element::{ensure_paired, stored_type};
use crate::array::schedule::PACKET_BYTES;
use crate::error::ensure;
use crate::{Arg, Args, Device, DynBuffer, Error, Grid, Kernel, Math, Result, Scalar};

const MOST_STEPS: usize = 4096;
/// A device may allow fewer, and then its compiler says so.
const MOST_BUFFERS: usize = 120;

/// The name of the binding that a plan's buffer has.
pub(super) fn binding(index: usize) -> &'static str {
    static NAMES: LazyLock<Vec<String>> =
        LazyLock::new(|| (0..MOST_BUFFERS).map(|index| format!("input{index}")).collect());
    &NAMES[index]
}

#[derive(Clone, Hash)]
pub(super) enum Action<'a> {
    /// With the index of an input.
    Load(u8),
    /// With the index of its first word.
    Constant(u16),
    Apply(Op),
    Cast,
    Call(&'a Function),
}

#[derive(Clone, Hash)]
pub(super) struct Step<'a> {
    pub action: Action<'a>,
    pub scalar: Scalar,
    /// Earlier steps.
    pub operands: SmallVec<[u16; 4]>,
}

/// How a kernel reads one of its buffers.
#[derive(Clone, Copy, PartialEq, Hash)]
pub(super) enum Reading {
    Elements,
    Broadcast,
    /// Through the binding that a map writes.
    InPlace,
}

/// All that shapes the kernel, and so a key for it.
#[derive(Clone, Default, Hash)]
pub(in crate::array) struct Code<'a> {
    pub(super) steps: SmallVec<[Step<'a>; 4]>,
    pub(super) inputs: SmallVec<[(Scalar, Reading); 4]>,
    pub math: Math,
}

#[derive(Clone, Default)]
pub(in crate::array) struct Plan<'a> {
    pub code: Code<'a>,
    buffers: SmallVec<[DynBuffer; 4]>,
    /// The constants, in whole `vec4u`s.
    pub(super) words: SmallVec<[u32; 8]>,
}

fn is_same_view(a: &DynBuffer, b: &DynBuffer) -> Result<bool> {
    let alike = a.scalar() == b.scalar() && a.len() == b.len() && a.overlaps(b);
    Ok(alike && a.view(..1)?.overlaps(&b.view(..1)?))
}

impl<'a> Plan<'a> {
    /// `slots` are the buffers that the expression's slots stand for.
    pub fn new(expr: &'a DynExpr, slots: &[DynBuffer]) -> Result<Self> {
        let mut plan = Self::default();
        plan.code.math = expr.math;
        plan.visit(&expr.node, slots, &mut FxHashMap::default())?;
        plan.words.resize(plan.words.len().next_multiple_of(4), 0);
        // A slot sets the length even if the expression does not use it.
        for slot in slots {
            plan.input(slot, Reading::Elements)?;
        }
        if let Ok(first) = plan.first() {
            plan.ensure_fits(first)?;
        }
        Ok(plan)
    }

    fn visit(
        &mut self,
        node: &'a Arc<Node>,
        slots: &[DynBuffer],
        shared: &mut FxHashMap<*const Node, u16>,
    ) -> Result<u16> {
        if let Some(&step) = shared.get(&Arc::as_ptr(node)) {
            return Ok(step);
        }
        let mut operands = SmallVec::new();
        for operand in &node.operands {
            operands.push(self.visit(operand, slots, shared)?);
        }
        let step = self.push(node, slots, operands)?;
        // Whether a leaf is shared makes no difference, and the commonest plan is one leaf.
        if !matches!(node.kind, Kind::Elements(_)) {
            shared.insert(Arc::as_ptr(node), step);
        }
        Ok(step)
    }

    #[inline(never)]
    fn push(
        &mut self,
        node: &'a Node,
        slots: &[DynBuffer],
        operands: SmallVec<[u16; 4]>,
    ) -> Result<u16> {
        let action = match &node.kind {
            Kind::Elements(buffer) => self.input(buffer, Reading::Elements)?,
            Kind::Broadcast(buffer) => self.input(buffer, Reading::Broadcast)?,
            Kind::Slot(index) => {
                let slot = slots.get(*index).filter(|slot| slot.scalar() == Some(node.scalar));
                let escaped =
                    || Error::Call("a slice's expression was used outside its call".into());
                self.input(slot.ok_or_else(escaped)?, Reading::Elements)?
            }
            Kind::Constant(value) => {
                let (first, bits) = (self.words.len() as u16, value.bits());
                let words = [bits as u32, (bits >> 32) as u32];
                self.words.extend_from_slice(&words[..node.scalar.size().div_ceil(4) as usize]);
                Action::Constant(first)
            }
            Kind::Apply(op) => Action::Apply(*op),
            Kind::Cast => Action::Cast,
            Kind::Call(function) => Action::Call(function),
        };
        let steps = &mut self.code.steps;
        ensure!(
            steps.len() < MOST_STEPS,
            "an expression has over {MOST_STEPS} steps; evaluate part of it"
        );
        steps.push(Step { action, scalar: node.scalar, operands });
        Ok(steps.len() as u16 - 1)
    }

    fn input(&mut self, buffer: &DynBuffer, reading: Reading) -> Result<Action<'a>> {
        for (index, (known, input)) in self.buffers.iter().zip(&self.code.inputs).enumerate() {
            if input.1 == reading && is_same_view(known, buffer)? {
                return Ok(Action::Load(index as u8));
            }
        }
        let index = self.buffers.len();
        ensure!(
            index < MOST_BUFFERS,
            "an expression has over {MOST_BUFFERS} buffers; evaluate part of it"
        );
        self.buffers.push(buffer.clone());
        self.code.inputs.push((buffer.scalar().unwrap_or(Scalar::U8), reading));
        Ok(Action::Load(index as u8))
    }

    /// The buffers that have an element for each of the result's.
    fn arrays(&self) -> impl Iterator<Item = &DynBuffer> {
        let inputs = self.buffers.iter().zip(&self.code.inputs);
        inputs.filter(|(_, input)| input.1 != Reading::Broadcast).map(|pair| pair.0)
    }

    /// A buffer with the expression's length and device.
    pub fn first(&self) -> Result<&DynBuffer> {
        let none = || Error::Call("the expression has no length, since it reads no array".into());
        self.arrays().next().ok_or_else(none)
    }

    pub fn extent(&self) -> Result<(&Device, usize)> {
        self.first().map(|first| (first.device(), first.len()))
    }

    fn ensure_fits(&self, array: &DynBuffer) -> Result<()> {
        for buffer in &self.buffers {
            let same = buffer.device() == array.device();
            ensure!(same, "{array:?} and {buffer:?} belong to different devices");
        }
        self.arrays().try_for_each(|other| ensure_paired(array, other))
    }

    pub fn scalar(&self) -> Scalar {
        self.code.steps[self.code.steps.len() - 1].scalar
    }

    /// The buffer, if the expression is nothing more.
    pub fn as_buffer(&self) -> Option<&DynBuffer> {
        match self.code.steps[..] {
            [Step { action: Action::Load(0), .. }]
                if self.code.inputs[0].1 == Reading::Elements =>
            {
                self.buffers.first()
            }
            _ => None,
        }
    }

    /// The same expression over part of each array.
    pub fn part(&self, range: Range<usize>) -> Result<Self> {
        let mut part = self.clone();
        for (buffer, input) in part.buffers.iter_mut().zip(&self.code.inputs) {
            if input.1 != Reading::Broadcast {
                *buffer = buffer.view(range.clone())?;
            }
        }
        Ok(part)
    }

    /// Roughly how many simple instructions an element takes.
    pub fn cost(&self) -> usize {
        let cost = |step: &Step| match step.action {
            Action::Constant(_) => 0,
            Action::Apply(op) => op.cost(),
            Action::Call(_) => Op::Exp.cost(),
            Action::Load(_) | Action::Cast => 1,
        };
        self.code.steps.iter().map(cost).sum()
    }

    /// Prepares to write `output`, which inputs may overlap. Returns whether it is also read.
    pub fn aim_at(&mut self, output: &DynBuffer) -> Result<bool> {
        self.ensure_fits(output)?;
        let (scalar, stored) = (self.scalar(), stored_type(self.scalar()));
        let suits =
            output.scalar() == Some(stored) && output.element_size() == stored.size() as usize;
        ensure!(suits, "the expression gives {scalar}, which cannot be stored in {output:?}");
        for (buffer, (_, reading)) in self.buffers.iter_mut().zip(&mut self.code.inputs) {
            if *reading == Reading::Elements && is_same_view(buffer, output)? {
                *reading = Reading::InPlace;
            } else if buffer.overlaps(output) {
                *buffer = buffer.duplicate()?;
            }
        }
        Ok(self.code.inputs.iter().any(|input| input.1 == Reading::InPlace))
    }

    /// How many elements of the widest array, or of `output`, make a packet.
    pub fn packet_width(&self, output: Option<&DynBuffer>) -> usize {
        PACKET_BYTES / self.arrays().chain(output).map(DynBuffer::element_size).max().unwrap_or(4)
    }

    /// Whether each array, and `output`, can be accessed `width` elements at a time.
    pub fn is_aligned(&self, width: usize, output: Option<&DynBuffer>) -> bool {
        self.arrays().chain(output).all(|array| array.alignment() >= width * array.element_size())
    }

    /// Launches a kernel that links [`Plan::link`], over a range of the elements.
    pub fn launch(
        &self,
        kernel: &Kernel,
        groups: Grid,
        (range, lanes): (Range<usize>, Lanes),
        others: &Args,
    ) -> Result<()> {
        let mut views = SmallVec::<[_; 4]>::new();
        for (index, (buffer, input)) in self.buffers.iter().zip(&self.code.inputs).enumerate() {
            match input.1 {
                Reading::Elements => views.push((index, lanes.view(buffer, range.clone())?)),
                Reading::Broadcast => views.push((index, buffer.clone())),
                Reading::InPlace => {}
            }
        }
        let mut args = SmallVec::<[_; 16]>::new();
        args.extend(views.iter().map(|(index, view)| (binding(*index), Arg::from(view))));
        if !self.words.is_empty() {
            args.push(("constants", Arg::from(&self.words[..])));
        }
        args.extend_from_slice(others);
        kernel.launch(groups, &args)
    }
}
