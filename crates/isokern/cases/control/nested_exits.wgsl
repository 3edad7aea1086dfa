// break, continue and return from inside nested loops and a switch.
@group(0) @binding(0) var<storage> x: array<u32>; //! in x u32: 0..12
@group(0) @binding(1) var<storage, read_write> r: array<u32>;
//! out r u32: 0 10000 10000 21002 31006 41012 41012 542018*5

fn walk(n: u32) -> u32 {
    var sum = 0u;
    for (var a = 0u; a < n; a++) {
        switch a % 4u {
            case 1u: { continue; }
            case 2u: { sum += 1000u; break; }
            default: {}
        }
        for (var b = 0u; ; b++) {
            if b > a { break; }
            if (a + b) % 2u == 1u { continue; }
            if a * b == 36u { return sum + 500000u; }
            sum += b;
        }
        sum += 10000u;
    }
    return sum;
}

@compute @workgroup_size(12)
fn main(@builtin(local_invocation_index) i: u32) {
    let n = x[i];
    r[i] = walk(n);
}
