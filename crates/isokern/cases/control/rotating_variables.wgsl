// Variables that trade values in a loop all change at once.
@group(0) @binding(0) var<storage> x: array<u32>; //! in x u32: 0..12
@group(0) @binding(1) var<storage, read_write> r: array<u32>;
//! out r u32: 123 231 312 123 231 312 123 231 312 123 231 312

@compute @workgroup_size(12)
fn main(@builtin(local_invocation_index) i: u32) {
    let n = x[i];
    var a = 1u;
    var b = 2u;
    var c = 3u;
    for (var k = 0u; k < n; k++) {
        let first = a;
        a = b;
        b = c;
        c = first;
    }
    r[i] = a * 100u + b * 10u + c;
}
