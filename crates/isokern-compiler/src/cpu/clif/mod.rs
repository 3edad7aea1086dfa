//! Compiles lane IR with Cranelift, whose vectors have 128 bits.
//!
//! A `V32` or a mask is one vector and a `V64` is two. Lane IR arrives optimised and in a good
//! order, so Cranelift only selects instructions and allocates registers.

mod arithmetic;
mod memory;

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I8X16, I32, I32X4, I64, I64X2};
use cranelift_codegen::ir::{
    self as clif, AbiParam, BlockArg, Endianness, ExternalName, InstBuilder, LibCall, MemFlagsData,
    Value,
};
use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{Context, FinalizedRelocTarget};
use cranelift_entity::SecondaryMap;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::lanes::{Block, End, Function, Node, Op, Ty, Val};
use super::{Code, Helper, Import, Processor};
use crate::{Error, ErrorKind, Result};

/// The registers that hold one value.
type Parts = SmallVec<[Value; 2]>;

pub(super) fn text(function: &Function, processor: &Processor) -> Result<String> {
    Ok(translate(function, &*target(processor)?, processor).to_string())
}

pub(super) fn compile(function: &Function, processor: &Processor, mut code: Code) -> Result<Code> {
    let target = target(processor)?;
    let mut context = Context::for_function(translate(function, &*target, processor));
    let compiled = context.compile(&*target, &mut Default::default());
    let buffer = &compiled.map_err(|error| Error::internal(format!("{:?}", error.inner)))?.buffer;
    for relocation in buffer.relocs() {
        use LibCall::*;
        let call = match (relocation.kind, &relocation.target) {
            (Reloc::Abs8, FinalizedRelocTarget::ExternalName(ExternalName::LibCall(call))) => {
                Some(*call)
            }
            _ => None,
        };
        let helper = match call {
            Some(FmaF32 | FmaF64) => Helper::Fma,
            Some(FloorF32 | FloorF64) => Helper::Floor,
            Some(CeilF32 | CeilF64) => Helper::Ceil,
            Some(TruncF32 | TruncF64) => Helper::Trunc,
            Some(NearestF32 | NearestF64) => Helper::RoundEven,
            _ => return Err(Error::internal(format!("unexpected {relocation:?}"))),
        };
        let double = matches!(call, Some(FmaF64 | FloorF64 | CeilF64 | TruncF64 | NearestF64));
        code.imports.push(Import { at: relocation.offset as usize, helper, double });
    }
    code.stack_bytes = buffer.frame_layout().map_or(0, |frame| frame.frame_to_fp_offset as usize);
    code.bytes = buffer.data().to_vec();
    Ok(code)
}

fn target(processor: &Processor) -> Result<OwnedTargetIsa> {
    let unsupported =
        |error| Error::new(ErrorKind::Unsupported, format!("this processor: {error}"));
    let mut target = isa::lookup(target_lexicon::Triple::host()).map_err(unsupported)?;
    for feature in &processor.features {
        // Cranelift has no use for some features, and so no name.
        target.enable(&format!("has_{}", feature.replace('.', ""))).ok();
    }
    let mut flags = settings::builder();
    let verify = if cfg!(debug_assertions) { "true" } else { "false" };
    for (name, value) in [
        ("enable_verifier", verify),
        ("enable_probestack", "true"),
        ("probestack_strategy", "inline"),
        ("unwind_info", "false"),
    ] {
        flags.set(name, value).map_err(Error::internal)?;
    }
    target.finish(settings::Flags::new(flags)).map_err(Error::internal)
}

fn part_types(ty: Ty) -> &'static [clif::Type] {
    match ty {
        Ty::Bool => &[I8],
        Ty::I32 => &[I32],
        Ty::I64 => &[I64],
        Ty::Mask | Ty::V32 => &[I32X4],
        Ty::V64 => &[I64X2, I64X2],
    }
}

struct Translator<'a> {
    function: &'a Function,
    processor: &'a Processor,
    cursor: FuncCursor<'a>,
    values: SecondaryMap<Val, Parts>,
    /// The constants made in this block. Remaking them is cheaper than keeping them.
    constants: FxHashMap<Val, Parts>,
    /// The casts made in this block, since Cranelift's patterns need equal values.
    casts: FxHashMap<(Value, clif::Type), Value>,
}

fn translate(
    function: &Function,
    target: &dyn isa::TargetIsa,
    processor: &Processor,
) -> clif::Function {
    let mut output = clif::Function::new();
    let x86 = cfg!(target_arch = "x86_64");
    output.signature =
        clif::Signature::new(if x86 { isa::CallConv::SystemV } else { target.default_call_conv() });
    output.signature.params.push(AbiParam::new(I64));
    let (mut blocks, mut values) = (FxHashMap::default(), SecondaryMap::<Val, Parts>::new());
    for &block in &function.order {
        let made = output.dfg.make_block();
        output.layout.append_block(made);
        if function.blocks[block].cold {
            output.layout.set_cold(made);
        }
        for &param in &function.blocks[block].params {
            let types = part_types(function.ty(param)).iter();
            values[param] = types.map(|&ty| output.dfg.append_block_param(made, ty)).collect();
        }
        blocks.insert(block, made);
    }
    let (cursor, constants, casts) =
        (FuncCursor::new(&mut output), Default::default(), Default::default());
    let mut translator = Translator { function, processor, cursor, values, constants, casts };
    function.order.iter().for_each(|&block| translator.block(block, &blocks));
    output
}

impl Translator<'_> {
    fn block(&mut self, block: Block, blocks: &FxHashMap<Block, clif::Block>) {
        self.cursor.goto_bottom(blocks[&block]);
        self.constants.clear();
        self.casts.clear();
        let block = &self.function.blocks[block];
        for &value in &block.nodes {
            self.values[value] = self.node(&self.function.nodes[value]);
        }
        match &block.end {
            End::Return => self.cursor.ins().return_(&[]),
            End::Jump(target, args) => {
                let parts = args.iter().flat_map(|&arg| self.integers(arg));
                let args: Vec<_> = parts.map(BlockArg::Value).collect();
                self.cursor.ins().jump(blocks[target], &args)
            }
            End::Branch(condition, [yes, no]) => {
                let condition = self.one(*condition);
                self.cursor.ins().brif(condition, blocks[yes], &[], blocks[no], &[])
            }
        };
    }

    /// The parts of a value, as integers or as floats.
    fn parts(&mut self, value: Val) -> Parts {
        if !self.function.is_constant(value) {
            return self.values[value].clone();
        }
        if let Some(parts) = self.constants.get(&value) {
            return parts.clone();
        }
        let (ty, lanes) =
            (self.function.ty(value), self.function.pattern(value).unwrap_or_default());
        let parts: Parts = if ty.is_vector() {
            let lane = |&bits: &u64| if ty == Ty::Mask { bits.wrapping_neg() } else { bits };
            let bytes = |bits: u64| bits.to_le_bytes().into_iter().take(ty.bytes().into());
            let bytes: Vec<_> = lanes.iter().map(lane).flat_map(bytes).collect();
            bytes.chunks(16).map(|bytes| self.vector(part_types(ty)[0], bytes)).collect()
        } else {
            smallvec![self.cursor.ins().iconst(part_types(ty)[0], lanes[0] as i64)]
        };
        self.constants.insert(value, parts.clone());
        parts
    }

    fn integers(&mut self, value: Val) -> Parts {
        let ty = part_types(self.function.ty(value))[0];
        self.parts(value).into_iter().map(|part| self.cast(ty, part)).collect()
    }

    fn one(&mut self, value: Val) -> Value {
        self.integers(value)[0]
    }

    fn vector(&mut self, ty: clif::Type, bytes: &[u8]) -> Value {
        let constant = self.cursor.func.dfg.constants.insert(bytes.into());
        self.cursor.ins().vconst(ty, constant)
    }

    fn type_of(&self, value: Value) -> clif::Type {
        self.cursor.func.dfg.value_type(value)
    }

    fn cast(&mut self, ty: clif::Type, value: Value) -> Value {
        if self.type_of(value) == ty {
            return value;
        }
        let flags = MemFlagsData::new().with_endianness(Endianness::Little);
        *self
            .casts
            .entry((value, ty))
            .or_insert_with(|| self.cursor.ins().bitcast(ty, flags, value))
    }

    /// These 32-bit lanes of two vectors.
    fn shuffle(&mut self, sources: [Value; 2], lanes: [u64; 4]) -> Value {
        let side = |lane: usize| sources[lanes[lane] as usize / 4];
        if cfg!(target_arch = "x86_64") && !self.processor.has("ssse3") {
            // Only `shufps` is left, which fills each half of its result from one vector.
            let mut pair = |first: usize| {
                let (low, high) = (lanes[first] % 4, lanes[first + 1] % 4 + 4);
                self.shuffle_bytes([side(first), side(first + 1)], [low, low, high, high])
            };
            let pairs = [pair(0), pair(2)];
            return self.shuffle_bytes(pairs, [0, 2, 4, 6]);
        }
        self.shuffle_bytes(sources, lanes)
    }

    fn shuffle_bytes(&mut self, sources: [Value; 2], lanes: [u64; 4]) -> Value {
        let bytes: Vec<_> =
            (0..16).map(|byte| (lanes[byte / 4] * 4) as u8 + byte as u8 % 4).collect();
        let mask = self.cursor.func.dfg.immediates.push(bytes.into());
        let [a, b] = sources.map(|source| self.cast(I8X16, source));
        let shuffled = self.cursor.ins().shuffle(a, b, mask);
        self.cast(I32X4, shuffled)
    }

    fn node(&mut self, node: &Node) -> Parts {
        let (ty, args) = (part_types(node.ty)[0], &node.args);
        let value = match node.op {
            Op::Pure(op) => return self.pure(op, node.ty, args),
            Op::Fixed(mem) | Op::Load(mem) | Op::Rows(mem) => return self.load(mem, node.ty, args),
            Op::Broadcast(mem) => {
                let scalar = self.load(mem, node.ty.scalar(), args)[0];
                self.cursor.ins().splat(ty, scalar)
            }
            Op::Store(mem) => {
                self.store(mem, args);
                return Parts::new();
            }
            Op::Atomic(op, mem) => self.atomic(op, mem, ty, args),
            Op::Fence => {
                self.cursor.ins().fence();
                return Parts::new();
            }
            Op::Permute(id) => {
                let (sources, lanes) = ([args[0], args[1]], &self.function.patterns[id]);
                let sources = sources.map(|source| self.parts(source)[0]);
                self.shuffle(sources, std::array::from_fn(|lane| lanes[lane]))
            }
            op => {
                let (from, arg) = (self.function.ty(args[0]), self.one(args[0]));
                self.unary(op, from, ty, arg)
            }
        };
        smallvec![value; part_types(node.ty).len()]
    }

    fn unary(&mut self, op: Op, from: Ty, ty: clif::Type, arg: Value) -> Value {
        let ins = self.cursor.ins();
        match (op, from) {
            (Op::Splat, Ty::Bool) => {
                let lane = ins.bmask(I32, arg);
                self.cursor.ins().splat(ty, lane)
            }
            (Op::Splat, _) => ins.splat(ty, arg),
            (Op::First, Ty::Mask) => {
                let lane = ins.extractlane(arg, 0);
                self.cursor.ins().icmp_imm_u(IntCC::NotEqual, lane, 0)
            }
            (Op::First, _) => ins.extractlane(arg, 0),
            (Op::TrailingZeros, Ty::I32) => {
                let count = ins.ctz(arg);
                self.cursor.ins().uextend(I64, count)
            }
            (Op::TrailingZeros, _) => ins.ctz(arg),
            (Op::Bits, _) => ins.vhigh_bits(I32, arg),
            (Op::Any | Op::All, _) if cfg!(target_arch = "x86_64") => {
                let bits = ins.vhigh_bits(I32, arg);
                let (test, all) =
                    if op == Op::Any { (IntCC::NotEqual, 0) } else { (IntCC::Equal, 15) };
                self.cursor.ins().icmp_imm_u(test, bits, all)
            }
            (Op::Any, _) => ins.vany_true(arg),
            (Op::All, _) => ins.vall_true(arg),
            _ => unreachable!("{op:?} is not planned for this processor"),
        }
    }
}
