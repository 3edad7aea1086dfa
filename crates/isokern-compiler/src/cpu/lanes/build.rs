//! Builds lane IR, and decides where each node goes.
//!
//! - A pure node is shared with an equal one that dominates it, and leaves every loop that it can.
//! - A *lazy* node is in no block. A copy is placed wherever it is used, so a mask or an index
//!   that only a rare path needs costs the common path nothing.
//! - A *phase* is the code between barriers or calls. No register outlives one, which is modelled
//!   by letting only the head of the gang loop dominate its first block. A value that does not
//!   dominate its use is reloaded from the gang's frame.

use std::ops::Deref;

use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;

use super::{Block, BlockData, End, Function, Node, Op, Pattern, PatternId, Ty, Val};

/// What the builder knows of a value.
#[derive(Clone, Copy, Default)]
pub(super) struct Known {
    /// Where it is placed, unless it is lazy.
    pub block: Option<Block>,
    /// The nodes that placing a lazy value may add.
    pub weight: u8,
    /// How many low bits of a scalar are zero.
    pub zeros: u8,
}

pub(in crate::cpu) struct Builder {
    pub(super) function: Function,
    pub(super) known: SecondaryMap<Val, Known>,
    lazy_nodes: FxHashMap<Node, Val>,
    placed_nodes: FxHashMap<Node, Val>,
    pattern_ids: FxHashMap<Pattern, PatternId>,
    /// For a condition, the last block that was entered because it held.
    passed: FxHashMap<Val, Block>,
    /// Each block's immediate dominator, and its depth in their tree.
    tree: SecondaryMap<Block, (Option<Block>, usize)>,
    /// The dominators of the current block, from the entry to itself.
    path: Vec<Block>,
    /// The block before each open loop that code may leave, outermost first.
    pub preheaders: Vec<Block>,
    /// The address of the gang's frame.
    pub frame: Val,
}

impl Deref for Builder {
    type Target = Function;

    fn deref(&self) -> &Function {
        &self.function
    }
}

impl Builder {
    /// A builder at the entry of a function, and the function's argument.
    pub fn new(lanes: usize) -> (Self, Val) {
        let mut builder = Self {
            function: Function { lanes, ..Function::default() },
            known: SecondaryMap::new(),
            lazy_nodes: FxHashMap::default(),
            placed_nodes: FxHashMap::default(),
            pattern_ids: FxHashMap::default(),
            passed: FxHashMap::default(),
            tree: SecondaryMap::new(),
            path: Vec::new(),
            preheaders: Vec::new(),
            frame: Val(0),
        };
        let entry = builder.function.blocks.push(BlockData::default());
        builder.start(entry);
        let argument = builder.param(entry, Ty::I64);
        (builder, argument)
    }

    pub fn current(&self) -> Block {
        self.path[self.path.len() - 1]
    }

    /// A block that `dominator` dominates.
    pub fn block(&mut self, dominator: Block, cold: bool) -> Block {
        let block = self.function.blocks.push(BlockData { cold, ..BlockData::default() });
        self.tree[block] = (Some(dominator), self.tree[dominator].1 + 1);
        block
    }

    /// A block that all of `sources` will jump to.
    pub fn block_after(&mut self, sources: &[Block]) -> Block {
        let common = sources.iter().copied().reduce(|mut a, mut b| {
            while a != b {
                let deeper = if self.tree[a].1 > self.tree[b].1 { &mut a } else { &mut b };
                *deeper = self.tree[*deeper].0.expect("the entry dominates all");
            }
            a
        });
        let cold = sources.iter().all(|&source| self.blocks[source].cold);
        self.block(common.expect("a block has a way in"), cold)
    }

    pub fn param(&mut self, block: Block, ty: Ty) -> Val {
        let value =
            self.function.nodes.push(Node { op: Op::Param, ty, args: [].into_iter().collect() });
        self.known[value].block = Some(block);
        self.function.blocks[block].params.push(value);
        value
    }

    /// Notes that a parameter is always a multiple of `step`.
    pub fn assume_multiple(&mut self, value: Val, step: u32) {
        self.known[value].zeros = step.trailing_zeros() as u8;
    }

    /// Lays a block out next, and continues in it.
    pub fn start(&mut self, block: Block) {
        self.function.order.push(block);
        self.function.blocks[block].loop_depth = self.preheaders.len() as u32;
        self.resume(block);
    }

    /// Continues in a block that is already laid out.
    pub fn resume(&mut self, block: Block) {
        let mut missing = Vec::new();
        let mut next = Some(block);
        while let Some(block) = next.filter(|&block| !self.dominates(block)) {
            missing.push(block);
            next = self.tree[block].0;
        }
        self.path.truncate(self.tree[block].1 + 1 - missing.len());
        self.path.extend(missing.into_iter().rev());
    }

    /// Moves the blocks laid out since there were `mark` to just behind `block`.
    pub fn move_behind(&mut self, block: Block, mark: usize) {
        let order = &mut self.function.order;
        let after = order.iter().position(|&other| other == block).map_or(0, |index| index + 1);
        let count = order.len() - mark;
        order[after..].rotate_right(count);
    }

    fn dominates(&self, block: Block) -> bool {
        self.path.get(self.tree[block].1) == Some(&block)
    }

    fn end(&mut self, end: End) {
        let current = self.current();
        self.function.blocks[current].end = end;
    }

    pub fn jump(&mut self, target: Block, args: &[Val]) {
        let args = args.iter().map(|&arg| self.place(arg)).collect();
        self.end(End::Jump(target, args));
    }

    /// Ends the block with a branch, and continues where the condition is true. Returns the block
    /// where it is false, not yet laid out.
    pub fn branch(&mut self, condition: Val, rarely_false: bool) -> Block {
        let (condition, current) = (self.place(condition), self.current());
        let cold = self.blocks[current].cold;
        let targets = [self.block(current, cold), self.block(current, cold || rarely_false)];
        self.end(End::Branch(condition, targets));
        self.start(targets[0]);
        targets[1]
    }

    /// Whether every way here has found a condition to be true.
    pub fn has_passed(&self, condition: Val) -> bool {
        self.passed.get(&condition).is_some_and(|&block| self.dominates(block))
    }

    /// Continues where every condition is true. Returns the blocks, laid out, where one is not.
    pub fn branch_all(&mut self, conditions: &[Val], rarely_false: bool) -> Vec<Block> {
        let mut failures = Vec::new();
        for &condition in conditions {
            if !self.has_passed(condition) {
                failures.push(self.branch(condition, rarely_false));
                self.passed.insert(condition, self.current());
            }
        }
        let success = self.current();
        failures.iter().for_each(|&block| self.start(block));
        self.resume(success);
        failures
    }

    /// Continues in one block after all of `sources`.
    pub fn join(&mut self, sources: &[Block]) {
        if let [only] = *sources {
            return self.resume(only);
        }
        let block = self.block_after(sources);
        for &source in sources {
            self.function.blocks[source].end = End::Jump(block, Vec::new());
        }
        self.start(block);
    }

    /// Starts a loop here. Returns its header and the parameters there.
    pub fn open_loop(&mut self, initial: &[Val]) -> (Block, Vec<Val>) {
        let before = self.current();
        let header = self.block_after(&[before]);
        self.jump(header, initial);
        self.preheaders.push(before);
        self.start(header);
        (header, initial.iter().map(|&value| self.param(header, self.ty(value))).collect())
    }

    /// Repeats a loop while the condition is true, and continues after it.
    pub fn close_loop(&mut self, header: Block, condition: Val, next: &[Val]) {
        let after = self.branch(condition, false);
        self.jump(header, next);
        self.preheaders.pop();
        self.start(after);
    }

    pub fn pattern_id(&mut self, pattern: Pattern) -> PatternId {
        let patterns = &mut self.function.patterns;
        *self.pattern_ids.entry(pattern).or_insert_with_key(|key| patterns.push(key.clone()))
    }

    pub(super) fn lazy(&mut self, op: Op, ty: Ty, args: &[Val]) -> Val {
        let weight = args.iter().fold(1u8, |sum, &arg| sum.saturating_add(self.known[arg].weight));
        let nodes = &mut self.function.nodes;
        let entry = self.lazy_nodes.entry(Node { op, ty, args: args.into() });
        let value = *entry.or_insert_with_key(|node| nodes.push(node.clone()));
        self.known[value].weight = weight;
        value
    }

    pub fn is_lazy(&self, value: Val) -> bool {
        self.known[value].block.is_none()
    }

    /// Places a node that has no effect and cannot trap.
    pub fn pure(&mut self, op: Op, ty: Ty, args: &[Val]) -> Val {
        let node = Node { op, ty, args: args.iter().map(|&arg| self.place(arg)).collect() };
        let available = |value: &&Val| self.known[**value].block.is_some_and(|b| self.dominates(b));
        if let Some(&value) = self.placed_nodes.get(&node).filter(available) {
            return value;
        }
        let blocks = node.args.iter().filter_map(|&arg| self.known[arg].block);
        let depth = blocks.map(|block| self.tree[block].1).max().unwrap_or(0);
        let current = self.current();
        let outside = self.preheaders.iter().copied().find(|&block| self.tree[block].1 >= depth);
        let block = outside.filter(|_| !self.blocks[current].cold).unwrap_or(current);
        let value = self.append(block, node.clone());
        self.placed_nodes.insert(node, value);
        value
    }

    /// Places a node that touches memory.
    pub fn effect(&mut self, op: Op, ty: Ty, args: &[Val]) -> Val {
        let node = Node { op, ty, args: args.iter().map(|&arg| self.place(arg)).collect() };
        self.append(self.current(), node)
    }

    fn append(&mut self, block: Block, node: Node) -> Val {
        let value = self.function.nodes.push(node);
        self.known[value].block = Some(block);
        self.function.blocks[block].nodes.push(value);
        value
    }

    /// An equal value that the current block may use.
    fn place(&mut self, value: Val) -> Val {
        let block = self.known[value].block;
        if block.is_some_and(|block| self.dominates(block)) || self.is_constant(value) {
            return value;
        }
        let Node { op, ty, args } = self.nodes[value].clone();
        match op {
            Op::Reload(original) => self.place(original),
            Op::Splat if self.nodes[args[0]].op == Op::First => {
                self.place(self.nodes[args[0]].args[0])
            }
            _ if block.is_none() || op == Op::Splat => self.pure(op, ty, &args),
            _ => self.pure(Op::Reload(value), ty, &[self.frame]),
        }
    }
}
