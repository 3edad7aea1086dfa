// Votes in a whole subgroup.
//! needs subgroups
enable subgroups;
@group(0) @binding(0) var<storage> x: array<u32>; //! in x u32: 1..33
@group(0) @binding(1) var<storage, read_write> r: array<array<u32, 32>>; //! out r u32:

@compute @workgroup_size(32)
fn main(@builtin(local_invocation_index) i: u32) {
    let v = x[i];
    r[0][i] = subgroupBallot(v % 2u == 1u).x; //= 0x55555555*32
    r[1][i] = subgroupBallot().x; //= 0xffffffff*32
    r[2][i] = dot(subgroupBallot(true).yzw, vec3(1u)); //= 0*32
    r[3][i] = u32(subgroupAll(v > 2u)); //= 0*32
    r[4][i] = u32(subgroupAny(v == 32u)); //= 1*32
    r[5][i] = subgroupMatch(v / 8u); //= 127*7 32640*8 0x7f8000*8 0x7f800000*8 0x80000000
}
