// Large arrays are copied when passed, returned and assigned.
//! needs private_bytes=12288
@group(0) @binding(0) var<storage> x: array<u32>; //! in x u32: 0 1 2 3 4
@group(0) @binding(1) var<storage, read_write> r: array<u32>;
//! out r u32: 1000 45851 90704 135559 180416

fn fill(n: u32) -> array<u32, 300> {
    var a: array<u32, 300>;
    for (var k = 0u; k < 300u; k++) { a[k] = k * n; }
    return a;
}

fn sum(a: array<u32, 300>) -> u32 {
    var total = 0u;
    for (var k = 0u; k < 300u; k++) { total += a[k]; }
    return total;
}

@compute @workgroup_size(5)
fn main(@builtin(local_invocation_index) i: u32) {
    let n = x[i];
    var a = fill(n);
    let saved = a;
    a[n] += 1000u;
    var b = a;
    a = array<u32, 300>();
    r[i] = sum(b) + saved[n] + sum(a);
}
