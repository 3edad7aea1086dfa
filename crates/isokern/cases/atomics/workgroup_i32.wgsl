// Each operation gives the value before it.
//! needs workgroup_atomic_i32
var<workgroup> cell: atomic<i32>;
@group(0) @binding(0) var<storage> x: array<i32>;
//! in x i32: 1073741824 1073741833 3 -7 32764 1073741827 -1 42
@group(0) @binding(1) var<storage, read_write> r: array<i32>; //! out r i32:

@compute @workgroup_size(1)
fn main() {
    atomicStore(&cell, 5);
    r[0] = atomicAdd(&cell, x[0]); //= 5
    r[1] = atomicSub(&cell, x[1]); //= 1073741829
    r[2] = atomicMax(&cell, x[2]); //= -4
    r[3] = atomicMin(&cell, x[3]); //= 3
    r[4] = atomicAnd(&cell, x[4]); //= -7
    r[5] = atomicOr(&cell, x[5]); //= 32760
    r[6] = atomicXor(&cell, x[6]); //= 1073774587
    r[7] = atomicExchange(&cell, x[7]); //= -1073774588
    let miss = atomicCompareExchangeWeak(&cell, 41, 1);
    r[8] = miss.old_value + i32(miss.exchanged); //= 42
    while !atomicCompareExchangeWeak(&cell, 42, 50).exchanged {}
    r[9] = atomicLoad(&cell); //= 50
}
