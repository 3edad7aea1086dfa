// Each invocation takes its own branch.
@group(0) @binding(0) var<storage> x: array<u32>; //! in x u32: 0..12
@group(0) @binding(1) var<storage, read_write> r: array<u32>;
//! out r u32: 101 101 100 300 100 500 100 0 8 900 10 1100

@compute @workgroup_size(12)
fn main(@builtin(local_invocation_index) i: u32) {
    let n = x[i];
    var v = 100u;
    if n < 2u {
        v += 1u;
    } else if n % 2u == 0u {
        if n > 6u { v = n; }
    } else if n == 7u {
        return;
    } else {
        v *= n;
    }
    r[i] = v;
}
