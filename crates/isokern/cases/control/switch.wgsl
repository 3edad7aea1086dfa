// Lists of selectors, a default among them, and a break that leaves only the switch.
@group(0) @binding(0) var<storage> x: array<u32>; //! in x u32: 0..12
@group(0) @binding(1) var<storage, read_write> r: array<u32>;
//! out r u32: 11 32 21 31 35 11 21 1 21*4

@compute @workgroup_size(12)
fn main(@builtin(local_invocation_index) i: u32) {
    let n = x[i];
    var v = 0u;
    switch i32(n) - 2 {
        case -2, 3: { v = 10u; }
        case 0, default, 9: { v = 20u; }
        case -1, 1, 2: {
            v = 30u;
            if n == 3u { break; }
            v += n;
        }
        case 5: {}
    }
    switch n { default: { v += 1u; } }
    r[i] = v;
}
