// Reductions and scans in a whole subgroup.
//! needs subgroups
enable subgroups;
@group(0) @binding(0) var<storage> x: array<u32>; //! in x u32: 1..33
@group(0) @binding(1) var<storage, read_write> r: array<array<u32, 32>>; //! out r u32:

@compute @workgroup_size(32)
fn main(@builtin(local_invocation_index) i: u32) {
    let v = x[i];
    r[0][i] = subgroupAdd(v); //= 528*32
    r[1][i] = subgroupInclusiveAdd(v);
    //= 1 3 6 10 15 21 28 36 45 55 66 78 91 105 120 136 153 171 190 210 231 253 276 300 325 351 378
    //= 406 435 465 496 528
    r[2][i] = subgroupExclusiveAdd(v);
    //= 0 1 3 6 10 15 21 28 36 45 55 66 78 91 105 120 136 153 171 190 210 231 253 276 300 325 351
    //= 378 406 435 465 496
    r[3][i] = subgroupMul(select(u32(1), u32(2), v > u32(28))); //= 16*32
    r[4][i] = subgroupInclusiveMul(select(u32(1), u32(2), v > u32(28))); //= 1*28 2 4 8 16
    r[5][i] = subgroupExclusiveMul(select(u32(1), u32(2), v > u32(28))); //= 1*29 2 4 8
    r[6][i] = subgroupMin(v); //= 1*32
    r[7][i] = subgroupMax(v); //= 32*32
    r[8][i] = subgroupAnd(v); //= 0*32
    r[9][i] = subgroupOr(v); //= 63*32
    r[10][i] = subgroupXor(v); //= 32*32
}
