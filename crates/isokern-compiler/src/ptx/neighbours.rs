//! Joins accesses to neighbouring words of a buffer, such as the fields of a struct.
//!
//! The assembler does this for workgroup memory, but cannot know how a buffer is aligned.

use smallvec::SmallVec;

use super::writer::{Operand, Writer};
use crate::ir::*;

/// An access waits for its neighbours for this many instructions, as its values hold registers.
const FARTHEST: usize = 64;

/// Loads, or stores, within one aligned block of two or four words.
pub(super) struct Block<'a> {
    access: &'a Access,
    /// The address of the first word.
    start: Linear,
    loads: bool,
    words: [Option<Value>; 4],
    /// The positions of the instructions.
    pub members: SmallVec<[usize; 4]>,
}

impl<'a> Block<'a> {
    fn of(module: &Module, inst: &'a Inst, position: usize) -> Option<Self> {
        let (access, values, loads) = match &inst.op {
            Op::Load(access) => (access, &inst.results, true),
            Op::Store(access) => (access, &inst.args, false),
            _ => return None,
        };
        let (variable, mut start) = (&module.variables[access.var], module.linear(access));
        let strides = start.terms.iter().fold(16, |all, term| all | term.1);
        let align = 1 << (strides | variable.layout.align()).trailing_zeros();
        let plain =
            matches!(variable.space, Space::Buffer { coherent: false, .. }) && !start.atomic;
        (plain && start.scalar.size() == 4 && align >= 8).then_some(())?;
        let (first, mut words) = (start.offset % align, [None; 4]);
        start.offset -= first;
        for (word, &value) in words[first as usize / 4..].iter_mut().zip(values) {
            *word = Some(value);
        }
        Some(Self { access, start, loads, words, members: [position][..].into() })
    }

    /// Where the joined access goes: loads move up to the first, and stores down to the last.
    pub fn position(&self) -> usize {
        self.members[if self.loads { 0 } else { self.members.len() - 1 }]
    }

    fn takes(&self, next: &Self) -> bool {
        let place = |it: &Self| (it.access.var, it.access.guard, it.start.offset, it.loads);
        place(self) == place(next)
            && self.start.terms == next.start.terms
            && self.words.iter().zip(next.words).all(|(own, new)| own.is_none() || new.is_none())
    }
}

/// The blocks of a run of instructions, in the order of their first members.
pub(super) fn blocks<'a>(module: &Module, insts: &'a [Inst]) -> Vec<Block<'a>> {
    let (mut blocks, mut open) = (Vec::<Block>::new(), Vec::<usize>::new());
    for (position, inst) in insts.iter().enumerate() {
        if matches!(inst.op, Op::Pure(_)) {
            continue;
        }
        let (next, loads) = (Block::of(module, inst, position), matches!(inst.op, Op::Load(_)));
        open.retain(|&index| {
            let block = &blocks[index];
            let apart = next.as_ref().is_some_and(|next| {
                let same_base = next.start.terms == block.start.terms;
                block.takes(next) || (same_base && next.start.offset != block.start.offset)
            });
            position - block.members[0] <= FARTHEST
                && matches!(inst.op, Op::Load(_) | Op::Store(_))
                && (inst.op.var() != Some(block.access.var) || (loads && block.loads) || apart)
        });
        let Some(next) = next else { continue };
        if let Some(&index) = open.iter().find(|&&index| blocks[index].takes(&next)) {
            let block = &mut blocks[index];
            block.members.push(position);
            block.words = std::array::from_fn(|word| block.words[word].or(next.words[word]));
        } else {
            open.push(blocks.len());
            blocks.push(next);
        }
    }
    blocks
}

impl Writer<'_> {
    /// A load may take words that nothing wants: an aligned block never straddles two pages.
    pub(super) fn transfer_block(&mut self, block: &Block) {
        self.transfer_words(block, 0, 4);
    }

    fn transfer_words(&mut self, block: &Block, first: usize, count: usize) {
        let words = &block.words[first..][..count];
        let wanted = |words: &[Option<Value>]| words.iter().any(Option::is_some);
        let (low, high) = words.split_at(count / 2);
        if !words.contains(&None) || (block.loads && wanted(low) && wanted(high)) {
            let register = |word: &Option<Value>| match *word {
                Some(value) => self.register(value),
                None => self.temporary(Type::I32),
            };
            let registers: Vec<Operand> = words.iter().map(register).collect();
            let linear =
                Linear { offset: block.start.offset + 4 * first as u64, ..block.start.clone() };
            self.transfer(block.access, &linear, &registers, block.loads);
        } else if wanted(words) {
            self.transfer_words(block, first, count / 2);
            self.transfer_words(block, first + count / 2, count / 2);
        }
    }
}
