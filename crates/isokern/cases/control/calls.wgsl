// Functions call functions, under divergence, with private state for each invocation.
@group(0) @binding(0) var<storage> x: array<u32>; //! in x u32: 0..12
@group(0) @binding(1) var<storage, read_write> r: array<u32>;
//! out r u32: 609 707 809 907 909 907 909 907 909 907 909 907
var<private> calls = 5u;

fn once(n: u32) -> u32 {
    calls++;
    if n > 6u { return 9u; }
    return n + 3u;
}

fn twice(n: u32) -> u32 { return once(once(n)); }

@compute @workgroup_size(12)
fn main(@builtin(local_invocation_index) i: u32) {
    let n = x[i];
    if n % 2u == 0u { _ = twice(n); }
    r[i] = twice(n) * 100u + calls;
}
