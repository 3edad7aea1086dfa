//! Warp operations, the masks that they name, and the tensor cores.

use super::memory::reduction_stem;
use super::writer::{Operand, Writer, emit, list};
use crate::analysis::Level;
use crate::ir::*;

const THREAD: Operand = Operand::Named(Type::I32, "%tid.x");

impl Writer<'_> {
    fn word(&mut self, opcode: &str, a: Operand, b: u32) -> Operand {
        self.compute(Type::I32, opcode, &[a, Operand::word(b)])
    }

    /// The last warp of a block may be short of lanes.
    pub(super) fn start_lanes(&mut self) {
        let threads = self.module.invocations();
        let spare = threads % SUBGROUP_SIZE;
        if self.is_entry && spare > 0 {
            let thread = self.compute(Type::I32, "mov.u32", &[THREAD]);
            let whole =
                self.compute(Type::Bool, "setp.lt.u32", &[thread, Operand::word(threads - spare)]);
            self.lanes = self.compute(
                Type::I32,
                "selp.b32",
                &[self.lanes, Operand::word((1 << spare) - 1), whole],
            );
        }
    }

    /// The lanes that take each region of a branch, given the predicates of all but the last; or
    /// nothing, where the lanes stay together or no one asks.
    pub(super) fn divide_lanes(
        &mut self,
        branch: &Construct,
        choice: Value,
        taken: &[Operand],
    ) -> Vec<Operand> {
        let masked = |label| self.kernel.masked.contains(label);
        let repeats =
            |region: &Region| matches!(region.exit, Exit::Continue(label, _) if masked(label));
        let asked = masked(branch.label) || branch.regions.iter().any(repeats);
        if !asked || self.kernel.uniformity.value(choice) <= Level::Subgroup {
            return Vec::new();
        }
        let all = self.lanes;
        let mut parts: Vec<_> = taken
            .iter()
            .map(|&p| self.compute(Type::I32, "vote.sync.ballot.b32", &[p, all]))
            .collect();
        parts.push(
            parts.iter().fold(all, |rest, &part| self.compute(Type::I32, "xor.b32", &[rest, part])),
        );
        parts
    }

    pub(super) fn subgroup(&mut self, op: SubgroupOp, inst: &Inst) {
        let lanes = self.lanes;
        let (opcode, extra) = match op {
            SubgroupOp::MatrixMulAdd(size) => return self.multiply_matrices(size, inst),
            SubgroupOp::Barrier => return emit!(self, "bar.warp.sync {lanes}"),
            SubgroupOp::Ballot if self.module.constant(inst.args[0]) == Some(1) => {
                let result = self.register(inst.results[0]);
                return self.copy(result, lanes);
            }
            SubgroupOp::Ballot => ("vote.sync.ballot.b".into(), ""),
            SubgroupOp::Shuffle => ("shfl.sync.idx.b".into(), "31, "),
            SubgroupOp::Match => ("match.any.sync.b".into(), ""),
            SubgroupOp::Reduce(reduction) => {
                (format!("redux.sync.{}", reduction_stem(reduction)), "")
            }
        };
        let (result, args) = (self.register(inst.results[0]), list(self.registers(&inst.args)));
        emit!(self, "{opcode}32 {result}, {args}, {extra}{lanes}");
    }

    /// Each instruction makes eight columns. An 8 x 8 product leaves its lower eight rows unused.
    fn multiply_matrices(&mut self, size: u32, inst: &Inst) {
        let (count, output) = (inst.results.len(), self.module.ty(inst.results[0]));
        let mut registers = |values: &[Value]| match self.module.ty(values[0]) {
            Type::F16 => values.chunks(2).map(|pair| self.pack(pair)).collect(),
            _ => self.registers(values),
        };
        let [mut a, b, mut c]: [Vec<_>; 3] =
            [0, 1, 2].map(|i| registers(&inst.args[i * count..][..count]));
        let (held, per_instruction) = (c[0].ty(), if output == Type::F16 { 2 } else { 4 });
        if size == 8 {
            a.push(self.compute(Type::I32, "mov.b32", &[Operand::word(0)]));
            c.extend(c.clone());
        }
        let depth = if self.kernel.arch >= 80 { size } else { 8 };
        let (step, bits) = (depth as usize / 8, output.bits());
        let mut sums = Vec::new();
        for (b, c) in b.chunks(size as usize / 8).zip(c.chunks(per_instruction)) {
            sums.extend(a.chunks(2 * step).zip(b.chunks(step)).fold(c.to_vec(), |c, (a, b)| {
                let d: Vec<_> = c.iter().map(|_| self.temporary(held)).collect();
                let operands = list([&d, a, b, &c].map(|part| format!("{{{}}}", list(part))));
                emit!(
                    self,
                    "mma.sync.aligned.m16n8k{depth}.row.col.f{bits}.f16.f16.f{bits} {operands}"
                );
                d
            }));
        }
        if output == Type::F16 {
            return self.unpack(&inst.results, &sums);
        }
        for (result, sum) in self.registers(&inst.results).into_iter().zip(sums) {
            self.copy(result, sum);
        }
    }

    /// Each lane gives the address of one line of one of the four 8 x 8 blocks.
    pub(super) fn load_tile(
        &mut self,
        access: &Access,
        fragment: Fragment,
        row_major: bool,
        inst: &Inst,
    ) {
        let address = self.address(access.var, &self.module.linear(access));
        let [thread, base] =
            [THREAD, address.base].map(|x| self.compute(Type::I32, "mov.u32", &[x]));
        let (half, line) = (self.word("shr.u32", thread, 1), self.word("and.b32", thread, 7));
        let (down, across) = (self.word("and.b32", thread, 8), self.word("and.b32", half, 8));
        let (major, minor) = if row_major { (down, across) } else { (across, down) };
        let (line, stride) =
            (self.compute(Type::I32, "or.b32", &[line, major]), self.operand(inst.args[0]));
        let element = self.compute(Type::I32, "mad.lo.s32", &[line, stride, minor]);
        let at = self.compute(Type::I32, "mad.lo.s32", &[element, Operand::word(2), base]);
        let turned = if row_major == (fragment == Fragment::B) { ".trans" } else { "" };
        let packed = [(); 4].map(|()| self.temporary(Type::I32));
        emit!(
            self,
            "ldmatrix.sync.aligned.m8n8.x4{turned}.shared.b16 {{{}}}, [{at}+{}]",
            list(packed),
            address.offset
        );
        self.unpack(&inst.results, &packed);
    }
}
