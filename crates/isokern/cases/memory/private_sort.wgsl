// A small array with run-time indices, for each invocation.
@group(0) @binding(0) var<storage> x: array<u32>; //! in x u32: 654321 123456 314159 271828 999111 5
@group(0) @binding(1) var<storage, read_write> r: array<u32>;
//! out r u32: 123456 123456 113459 122788 111999 5

@compute @workgroup_size(6)
fn main(@builtin(local_invocation_index) i: u32) {
    let n = x[i];
    var digits: array<u32, 6>;
    var rest = n;
    for (var k = 0; k < 6; k++) {
        var at = k;
        for (; at > 0 && digits[at - 1] > rest % 10u; at--) { digits[at] = digits[at - 1]; }
        digits[at] = rest % 10u;
        rest /= 10u;
    }
    for (var k = 0; k < 6; k++) { r[i] = r[i] * 10u + digits[k]; }
}
