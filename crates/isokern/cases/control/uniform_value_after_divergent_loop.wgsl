// A counter that is the same for all inside a loop differs after it.
@group(0) @binding(0) var<storage> x: array<u32>; //! in x u32: 0..20
@group(0) @binding(1) var<storage, read_write> r: array<u32>;
//! out r u32: 0 101 202 202 202 303*5 404*7 505 505 505

@compute @workgroup_size(20)
fn main(@builtin(local_invocation_index) i: u32) {
    let n = x[i];
    var k = 0u;
    loop {
        if k * k >= n { break; }
        k++;
    }
    r[i] = x[k] + 100u * k;
}
