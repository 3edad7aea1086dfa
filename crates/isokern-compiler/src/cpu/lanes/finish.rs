//! Turns what was built into what an emitter takes: dead code goes, and reloads become memory.

use cranelift_entity::{EntitySet, SecondaryMap};
use rustc_hash::FxHashMap;

use super::{Builder, End, Function, Mem, Node, Op, Ty, Val};

impl Builder {
    /// A constant that [`Builder::finish`] sets to the size of a frame.
    pub fn frame_size(&mut self) -> Val {
        let zero = self.int(Ty::I64, 0);
        self.pure(Op::Pure(crate::ir::Pure::Or), Ty::I64, &[zero, zero])
    }

    /// The function, and the size of a frame whose first `reserved` bytes have other uses.
    pub fn finish(mut self, reserved: u64, frame_size: Val) -> (Function, u64) {
        let (zero, frame) = (self.int(Ty::I64, 0), self.frame);
        let mut function = self.function;
        function.keep_reachable();
        let live = function.live_values();
        function.keep(&live);

        let reloads = live.iter().filter_map(|value| match function.nodes[value].op {
            Op::Reload(original) => Some((value, original)),
            _ => None,
        });
        let mut reloads: Vec<_> = reloads.collect();
        reloads.sort_by_key(|&(_, original)| !function.ty(original).is_vector());
        let (mut slots, mut end) = (FxHashMap::default(), reserved.next_multiple_of(64));
        for (value, original) in reloads {
            let ty = function.ty(original);
            let slot = *slots.entry(original).or_insert_with(|| {
                let mem = Mem { bytes: ty.bytes(), offset: end as i32 };
                end +=
                    if ty.is_vector() { u64::from(mem.bytes) * function.lanes as u64 } else { 8 };
                mem
            });
            function.nodes[value] = Node { op: Op::Load(slot), ty, args: [frame, zero][..].into() };
        }
        for &block in &function.order {
            let block = &mut function.blocks[block];
            let defined = std::mem::take(&mut block.nodes);
            for (index, &value) in block.params.iter().chain(&defined).enumerate() {
                block.nodes.extend((index >= block.params.len()).then_some(value));
                if let Some(&slot) = slots.get(&value) {
                    let (ty, args) = (function.nodes[value].ty, [frame, zero, value][..].into());
                    block.nodes.push(function.nodes.push(Node { op: Op::Store(slot), ty, args }));
                }
            }
        }
        let size = end.next_multiple_of(64);
        function.nodes[frame_size] = Node { op: Op::Const(size), ty: Ty::I64, args: [][..].into() };
        function.blocks[function.order[0]].nodes.retain(|&value| value != frame_size);
        (function, size)
    }
}

impl Function {
    fn keep_reachable(&mut self) {
        let (mut reached, mut pending) = (EntitySet::new(), vec![self.order[0]]);
        while let Some(block) = pending.pop() {
            if reached.insert(block) {
                pending.extend(self.blocks[block].end.successors());
            }
        }
        self.order.retain(|&block| reached.contains(block));
    }

    fn live_values(&self) -> EntitySet<Val> {
        let mut incoming = SecondaryMap::<Val, Vec<Val>>::new();
        let mut pending = self.blocks[self.order[0]].params.clone();
        for block in self.order.iter().map(|&block| &self.blocks[block]) {
            pending.extend(block.nodes.iter().filter(|&&node| self.nodes[node].op.has_effect()));
            match &block.end {
                End::Return => {}
                End::Branch(condition, _) => pending.push(*condition),
                End::Jump(target, args) => {
                    let params = &self.blocks[*target].params;
                    params.iter().zip(args).for_each(|(&param, &arg)| incoming[param].push(arg));
                }
            }
        }
        let mut live = EntitySet::new();
        while let Some(value) = pending.pop() {
            if live.insert(value) {
                pending.extend(self.nodes[value].args.iter().chain(&incoming[value]));
                if let Op::Reload(original) = self.nodes[value].op {
                    pending.push(original);
                }
            }
        }
        live
    }

    fn keep(&mut self, live: &EntitySet<Val>) {
        for &block in &self.order {
            if let End::Jump(target, args) = &self.blocks[block].end {
                let pairs = self.blocks[*target].params.iter().zip(args);
                let args = pairs.filter(|(param, _)| live.contains(**param)).map(|(_, &arg)| arg);
                self.blocks[block].end = End::Jump(*target, args.collect());
            }
        }
        for &block in &self.order {
            self.blocks[block].params.retain(|&value| live.contains(value));
            self.blocks[block].nodes.retain(|&value| live.contains(value));
        }
    }
}
