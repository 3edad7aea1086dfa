// Votes among the lanes that took a branch.
//! needs subgroups
enable subgroups;
@group(0) @binding(0) var<storage> x: array<u32>; //! in x u32: 1..40
@group(0) @binding(1) var<storage, read_write> r: array<array<u32, 39>>; //! out r u32:

@compute @workgroup_size(39)
fn main(@builtin(local_invocation_index) i: u32) {
    let v = x[i];
    if i % 3u != 0u {
        r[0][i] = subgroupBallot(v % 2u == 1u).x;
        //= 0 0x14514514 0x14514514 0 0x14514514 0x14514514 0 0x14514514 0x14514514 0 0x14514514
        //= 0x14514514 0 0x14514514 0x14514514 0 0x14514514 0x14514514 0 0x14514514 0x14514514 0
        //= 0x14514514 0x14514514 0 0x14514514 0x14514514 0 0x14514514 0x14514514 0 0x14514514 69 0
        //= 69 69 0 69 69
        r[1][i] = subgroupBallot().x;
        //= 0 0xb6db6db6 0xb6db6db6 0 0xb6db6db6 0xb6db6db6 0 0xb6db6db6 0xb6db6db6 0 0xb6db6db6
        //= 0xb6db6db6 0 0xb6db6db6 0xb6db6db6 0 0xb6db6db6 0xb6db6db6 0 0xb6db6db6 0xb6db6db6 0
        //= 0xb6db6db6 0xb6db6db6 0 0xb6db6db6 0xb6db6db6 0 0xb6db6db6 0xb6db6db6 0 0xb6db6db6 109 0
        //= 109 109 0 109 109
        r[2][i] = dot(subgroupBallot(true).yzw, vec3(1u)); //= 0*39
        r[3][i] = u32(subgroupAll(v > 2u)); //= 0*32 1 0 1 1 0 1 1
        r[4][i] = u32(subgroupAny(v == 32u));
        //= 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 0*7
        r[5][i] = subgroupMatch(v / 8u);
        //= 0 54 54 0 54 54 0 28032 28032 0 28032 28032 0 28032 28032 0 0x5b0000 0x5b0000 0 0x5b0000
        //= 0x5b0000 0 0x5b0000 0x36800000 0 0x36800000 0x36800000 0 0x36800000 0x36800000 0
        //= 0x80000000 109 0 109 109 0 109 109
    }
}
