// Each operation gives the value before it.
//! needs workgroup_atomic_u64
var<workgroup> cell: atomic<u64>;
@group(0) @binding(0) var<storage> x: array<u64>;
//! in x u64: 0x4000000000000000 0x4000000000000009 3 0xfffffffffffffff9 32764 0x4000000000000003
//= 0xffffffffffffffff 42
@group(0) @binding(1) var<storage, read_write> r: array<u64>; //! out r u64:

@compute @workgroup_size(1)
fn main() {
    atomicStore(&cell, 5);
    r[0] = atomicAdd(&cell, x[0]); //= 5
    r[1] = atomicSub(&cell, x[1]); //= 0x4000000000000005
    r[2] = atomicMax(&cell, x[2]); //= 0xfffffffffffffffc
    r[3] = atomicMin(&cell, x[3]); //= 0xfffffffffffffffc
    r[4] = atomicAnd(&cell, x[4]); //= 0xfffffffffffffff9
    r[5] = atomicOr(&cell, x[5]); //= 32760
    r[6] = atomicXor(&cell, x[6]); //= 0x4000000000007ffb
    r[7] = atomicExchange(&cell, x[7]); //= 0xbfffffffffff8004
    let miss = atomicCompareExchangeWeak(&cell, 41, 1);
    r[8] = miss.old_value + u64(miss.exchanged); //= 42
    while !atomicCompareExchangeWeak(&cell, 42, 50).exchanged {}
    r[9] = atomicLoad(&cell); //= 50
}
