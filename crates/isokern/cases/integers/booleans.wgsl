// The operators on bool.
@group(0) @binding(0) var<storage> all_a: array<u32>; //! in all_a u32: 0 0 7 7
@group(0) @binding(1) var<storage> all_b: array<u32>; //! in all_b u32: 0 9 0 9
@group(0) @binding(2) var<storage, read_write> r: array<array<u32, 4>>; //! out r u32:

@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    let b = all_b[i];
    r[0][i] = u32(bool(a) && bool(b)); //= 0 0 0 1
    r[1][i] = u32(bool(a) || bool(b)); //= 0 1 1 1
    r[2][i] = u32(bool(a) & bool(b)); //= 0 0 0 1
    r[3][i] = u32(bool(a) | bool(b)); //= 0 1 1 1
    r[4][i] = u32(bool(a) == bool(b)); //= 1 0 0 1
    r[5][i] = u32(bool(a) != bool(b)); //= 0 1 1 0
    r[6][i] = u32(!bool(a)); //= 1 1 0 0
    r[7][i] = u32(all(vec2(a, b) > vec2(0u))); //= 0 0 0 1
    r[8][i] = u32(any(vec2(a, b) > vec2(0u))); //= 0 1 1 1
    r[9][i] = u32(select(a > 0u, b > 0u, a > b)); //= 0 0 0 1
    r[10][i] = u32(f32(bool(a))); //= 0 0 1 1
    r[11][i] = u32(bool(f32(b))); //= 0 1 0 1
}
