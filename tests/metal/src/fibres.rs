//! Runs a dispatch, one invocation at a time, with f32 subnormals flushed.
//!
//! Threadgroups run last first, each to its end, and their memory starts as rubbish. Invocations
//! that cooperate are fibres. In a SIMD group those that wait at the earliest line go on together,
//! which for structured code brings them together again after each branch.

use std::arch::{asm, naked_asm};
use std::cell::{Cell, RefCell};
use std::ffi::{CStr, c_char};

use crate::commands::Size;
use crate::compile::Kernel;
use crate::{fault, rule};

const LANES: usize = 32;
const STACK_BYTES: usize = 1 << 20;
/// MXCSR's flush-to-zero and denormals-are-zero.
const FLUSH: u32 = 0x8040;

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Memory {
    pub start: usize,
    pub bytes: usize,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Invocation {
    buffers: *const Memory,
    groups: *const Memory,
    index: [u32; 3],
    group: [u32; 3],
    count: [u32; 3],
    size: [u32; 3],
}

#[repr(C)]
#[derive(Default)]
struct Exchange {
    values: [u64; LANES],
    active: u32,
    lane: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum Waiting {
    Exchange { line: u32, value: u64 },
    Barrier { line: u32 },
    Finished,
}

struct Fibre {
    stack_pointer: usize,
    scheduler: usize,
    waiting: Waiting,
    exchange: *const Exchange,
    run: unsafe extern "C" fn(&Invocation),
    invocation: Invocation,
}

thread_local! {
    static CURRENT: Cell<*mut Fibre> = const { Cell::new(std::ptr::null_mut()) };
    static STACKS: RefCell<Vec<Vec<u128>>> = const { RefCell::new(Vec::new()) };
}

pub fn dispatch(
    kernel: &Kernel,
    buffers: &[Memory],
    lengths: &[usize],
    groups: Size,
    threads: Size,
) {
    let mut shared: Vec<_> = lengths.iter().map(|bytes| vec![0u128; bytes / 16]).collect();
    let memories: Vec<_> = (shared.iter_mut())
        .map(|words| Memory { start: words.as_mut_ptr() as usize, bytes: 16 * words.len() })
        .collect();
    let [count, size] = [groups, threads].map(|size| size.0.map(|n| n as u32));
    let positions = |[x, y, z]: [u32; 3]| {
        (0..z).flat_map(move |k| (0..y).flat_map(move |j| (0..x).map(move |i| [i, j, k])))
    };
    let mut mode = 0u32;
    // SAFETY: only kernels compute with floats until the mode is restored.
    unsafe { asm!("stmxcsr [{0}]", "ldmxcsr [{1}]", in(reg) &mut mode, in(reg) &(0x1f80 | FLUSH)) };
    for group in positions(count).rev() {
        for memory in &memories {
            // SAFETY: it is one of `shared`.
            unsafe { (memory.start as *mut u8).write_bytes(0xcd, memory.bytes) };
        }
        let (buffers, groups) = (buffers.as_ptr(), memories.as_ptr());
        let invocations =
            positions(size).map(|index| Invocation { buffers, groups, index, group, count, size });
        if kernel.cooperates {
            STACKS.with_borrow_mut(|stacks| run_group(kernel, invocations, stacks));
        } else {
            // SAFETY: the kernel is as trusted as Metal would trust it.
            invocations.for_each(|invocation| unsafe { (kernel.run)(&invocation) });
        }
    }
    // SAFETY: the mode that there was.
    unsafe { asm!("ldmxcsr [{0}]", in(reg) &mode) };
}

fn run_group(
    kernel: &Kernel,
    invocations: impl Iterator<Item = Invocation>,
    stacks: &mut Vec<Vec<u128>>,
) {
    let mut fibres = Vec::new();
    for (index, invocation) in invocations.enumerate() {
        if stacks.len() == index {
            stacks.push(Vec::with_capacity(STACK_BYTES / 16));
        }
        // As `switch` leaves a stack: six registers, then where to return. Tops differ so that
        // they do not all share a few cache sets.
        let top = stacks[index].as_mut_ptr() as usize + STACK_BYTES - index % 64 * 320;
        // SAFETY: inside the stack.
        unsafe { ((top - 16) as *mut usize).write(start as *const () as usize) };
        let (stack_pointer, waiting) = (top - 64, Waiting::Barrier { line: 0 });
        let exchange = std::ptr::null();
        fibres.push(Fibre {
            stack_pointer,
            scheduler: 0,
            waiting,
            exchange,
            run: kernel.run,
            invocation,
        });
    }
    while fibres[0].waiting != Waiting::Finished {
        fibres.chunks_mut(LANES).for_each(run_to_barrier);
        let same = fibres.iter().all(|fibre| fibre.waiting == fibres[0].waiting);
        rule!(same, "only part of a threadgroup reaches a barrier");
    }
}

fn run_to_barrier(lanes: &mut [Fibre]) {
    lanes.iter_mut().for_each(resume);
    let line_of = |fibre: &Fibre| match fibre.waiting {
        Waiting::Exchange { line, .. } => Some(line),
        _ => None,
    };
    while let Some(earliest) = lanes.iter().filter_map(line_of).min() {
        let mut exchange = Exchange::default();
        for (lane, fibre) in lanes.iter().enumerate() {
            if let Waiting::Exchange { line, value } = fibre.waiting
                && line == earliest
            {
                exchange.values[lane] = value;
                exchange.active |= 1 << lane;
            }
        }
        for (lane, fibre) in lanes.iter_mut().enumerate() {
            if exchange.active >> lane & 1 != 0 {
                exchange.lane = lane as u32;
                fibre.exchange = &exchange;
                resume(fibre);
            }
        }
    }
}

fn resume(fibre: &mut Fibre) {
    let fibre = std::ptr::from_mut(fibre);
    CURRENT.set(fibre);
    // SAFETY: the fibre is parked, or about to start.
    unsafe { switch(&raw mut (*fibre).scheduler, (*fibre).stack_pointer) };
}

fn park(waiting: Waiting) -> *const Exchange {
    let fibre = CURRENT.get();
    // SAFETY: this runs on that fibre, whose scheduler is waiting in `resume`.
    unsafe {
        (*fibre).waiting = waiting;
        switch(&raw mut (*fibre).stack_pointer, (*fibre).scheduler);
        (*fibre).exchange
    }
}

extern "C" fn start() {
    // SAFETY: `resume` has just set it.
    let (run, invocation) = unsafe { ((*CURRENT.get()).run, (*CURRENT.get()).invocation) };
    // SAFETY: the kernel is as trusted as Metal would trust it.
    unsafe { run(&invocation) };
    park(Waiting::Finished);
}

#[unsafe(naked)]
unsafe extern "C" fn switch(save: *mut usize, to: usize) {
    naked_asm!(
        "push rbp; push rbx; push r12; push r13; push r14; push r15",
        "mov [rdi], rsp; mov rsp, rsi",
        "pop r15; pop r14; pop r13; pop r12; pop rbx; pop rbp; pop rax; jmp rax",
    )
}

#[unsafe(no_mangle)]
extern "C" fn stand_in_barrier(line: u32) {
    park(Waiting::Barrier { line });
}

#[unsafe(no_mangle)]
extern "C" fn stand_in_exchange(line: u32, value: u64) -> *const Exchange {
    park(Waiting::Exchange { line, value })
}

/// Every third weak compare-exchange fails for no reason.
#[unsafe(no_mangle)]
extern "C" fn stand_in_spurious_failure() -> bool {
    thread_local!(static CALLS: Cell<u8> = const { Cell::new(0) });
    CALLS.replace((CALLS.get() + 1) % 3) == 0
}

#[unsafe(no_mangle)]
unsafe extern "C" fn stand_in_fault(message: *const c_char) -> ! {
    // SAFETY: a string literal.
    fault(&unsafe { CStr::from_ptr(message) }.to_string_lossy())
}
