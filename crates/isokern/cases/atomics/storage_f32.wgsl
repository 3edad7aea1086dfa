// Each operation gives the value before it.
//! needs storage_atomic_f32
@group(0) @binding(0) var<storage, read_write> cell: atomic<f32>; //! in cell f32: 0
@group(0) @binding(1) var<storage> x: array<f32>; //! in x f32: 1.5 0.25 -8 3
@group(0) @binding(2) var<storage, read_write> r: array<f32>; //! out r f32:

@compute @workgroup_size(1)
fn main() {
    atomicStore(&cell, 5);
    r[0] = atomicAdd(&cell, x[0]); //= 5
    r[1] = atomicSub(&cell, x[1]); //= 6.5
    r[2] = atomicExchange(&cell, x[2]); //= 6.25
    r[3] = atomicAdd(&cell, x[3]); //= -8
    r[4] = atomicLoad(&cell); //= -5
}
