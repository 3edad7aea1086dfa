// Reductions and scans in a whole subgroup and in one of five lanes.
//! needs subgroups
enable subgroups;
@group(0) @binding(0) var<storage> x: array<u32>; //! in x u32: 1..38
@group(0) @binding(1) var<storage, read_write> r: array<array<u32, 37>>; //! out r u32:

@compute @workgroup_size(37)
fn main(@builtin(local_invocation_index) i: u32) {
    let v = x[i];
    r[0][i] = subgroupAdd(v); //= 528*32 175*5
    r[1][i] = subgroupInclusiveAdd(v);
    //= 1 3 6 10 15 21 28 36 45 55 66 78 91 105 120 136 153 171 190 210 231 253 276 300 325 351 378
    //= 406 435 465 496 528 33 67 102 138 175
    r[2][i] = subgroupExclusiveAdd(v);
    //= 0 1 3 6 10 15 21 28 36 45 55 66 78 91 105 120 136 153 171 190 210 231 253 276 300 325 351
    //= 378 406 435 465 496 0 33 67 102 138
    r[3][i] = subgroupMul(select(u32(1), u32(2), v > u32(28))); //= 16*32 32*5
    r[4][i] = subgroupInclusiveMul(select(u32(1), u32(2), v > u32(28)));
    //= 1*28 2 4 8 16 2 4 8 16 32
    r[5][i] = subgroupExclusiveMul(select(u32(1), u32(2), v > u32(28))); //= 1*29 2 4 8 1 2 4 8 16
    r[6][i] = subgroupMin(v); //= 1*32 33*5
    r[7][i] = subgroupMax(v); //= 32*32 37*5
    r[8][i] = subgroupAnd(v); //= 0*32 32*5
    r[9][i] = subgroupOr(v); //= 63*32 39*5
    r[10][i] = subgroupXor(v); //= 32*32 33*5
}
