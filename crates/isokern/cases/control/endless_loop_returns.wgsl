// A function may end in a loop that only `return` leaves.
@group(0) @binding(0) var<storage, read_write> r: array<vec2u>; //! out r u32: 0 0  1 1  2 1  2 2

fn root(n: u32) -> u32 {
    for (var k = 0u; ; k++) {
        switch k { default: { break; } }
        if k * k >= n { return k; }
    }
}

fn halves(n: u32, slot: ptr<function, u32>) -> array<u32, 100> {
    var result: array<u32, 100>;
    loop {
        if *slot * 2u >= n { result[0] = *slot; return result; }
        *slot += 1u;
    }
}

@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) i: u32) {
    var slot = 0u;
    r[i] = vec2(root(i), halves(i, &slot)[0]);
}
