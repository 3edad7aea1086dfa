// Each operation gives the value before it.
//! needs storage_atomic_u32
@group(0) @binding(0) var<storage, read_write> cell: atomic<u32>; //! in cell u32: 0
@group(0) @binding(1) var<storage> x: array<u32>;
//! in x u32: 0x40000000 0x40000009 3 0xfffffff9 32764 0x40000003 0xffffffff 42
@group(0) @binding(2) var<storage, read_write> r: array<u32>; //! out r u32:

@compute @workgroup_size(1)
fn main() {
    atomicStore(&cell, 5);
    r[0] = atomicAdd(&cell, x[0]); //= 5
    r[1] = atomicSub(&cell, x[1]); //= 0x40000005
    r[2] = atomicMax(&cell, x[2]); //= 0xfffffffc
    r[3] = atomicMin(&cell, x[3]); //= 0xfffffffc
    r[4] = atomicAnd(&cell, x[4]); //= 0xfffffff9
    r[5] = atomicOr(&cell, x[5]); //= 32760
    r[6] = atomicXor(&cell, x[6]); //= 0x40007ffb
    r[7] = atomicExchange(&cell, x[7]); //= 0xbfff8004
    let miss = atomicCompareExchangeWeak(&cell, 41, 1);
    r[8] = miss.old_value + u32(miss.exchanged); //= 42
    while !atomicCompareExchangeWeak(&cell, 42, 50).exchanged {}
    r[9] = atomicLoad(&cell); //= 50
}
