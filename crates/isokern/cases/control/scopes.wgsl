// Inner names hide outer ones, and a `let` keeps the value that it was given.
@group(0) @binding(0) var<storage> x: array<u32>; //! in x u32: 0 1 2 3
@group(0) @binding(1) var<storage, read_write> r: array<u32>; //! out r u32: 111 112 113 114

const SCALE = 10u * 10u;

@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) i: u32) {
    let n = x[i];
    var v = n;
    let before = v;
    {
        let n = n + 10u;
        var v = n;
        v++;
        r[i] = v;
    }
    v--;
    _ = x[0];
    const_assert SCALE == 100u;
    r[i] += SCALE * (before - v);
}
