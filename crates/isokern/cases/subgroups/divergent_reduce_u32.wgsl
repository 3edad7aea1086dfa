// Reductions and scans among the lanes that took a branch.
//! needs subgroups
enable subgroups;
@group(0) @binding(0) var<storage> x: array<u32>; //! in x u32: 1..40
@group(0) @binding(1) var<storage, read_write> r: array<array<u32, 39>>; //! out r u32:

@compute @workgroup_size(39)
fn main(@builtin(local_invocation_index) i: u32) {
    let v = x[i];
    if i % 3u != 0u {
        r[0][i] = subgroupAdd(v);
        //= 0 352 352 0 352 352 0 352 352 0 352 352 0 352 352 0 352 352 0 352 352 0 352 352 0 352
        //= 352 0 352 352 0 352 181 0 181 181 0 181 181
        r[1][i] = subgroupInclusiveAdd(v);
        //= 0 2 5 0 10 16 0 24 33 0 44 56 0 70 85 0 102 120 0 140 161 0 184 208 0 234 261 0 290 320
        //= 0 352 33 0 68 104 0 142 181
        r[2][i] = subgroupExclusiveAdd(v);
        //= 0 0 2 0 5 10 0 16 24 0 33 44 0 56 70 0 85 102 0 120 140 0 161 184 0 208 234 0 261 290 0
        //= 320 0 0 33 68 0 104 142
        r[3][i] = subgroupMul(select(u32(1), u32(2), v > u32(28)));
        //= 0 8 8 0 8 8 0 8 8 0 8 8 0 8 8 0 8 8 0 8 8 0 8 8 0 8 8 0 8 8 0 8 32 0 32 32 0 32 32
        r[4][i] = subgroupInclusiveMul(select(u32(1), u32(2), v > u32(28)));
        //= 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 2 4 0 8 2 0 4 8 0 16 32
        r[5][i] = subgroupExclusiveMul(select(u32(1), u32(2), v > u32(28)));
        //= 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 2 0 4 1 0 2 4 0 8 16
        r[6][i] = subgroupMin(v);
        //= 0 2 2 0 2 2 0 2 2 0 2 2 0 2 2 0 2 2 0 2 2 0 2 2 0 2 2 0 2 2 0 2 33 0 33 33 0 33 33
        r[7][i] = subgroupMax(v);
        //= 0 32 32 0 32 32 0 32 32 0 32 32 0 32 32 0 32 32 0 32 32 0 32 32 0 32 32 0 32 32 0 32 39
        //= 0 39 39 0 39 39
        r[8][i] = subgroupAnd(v); //= 0*32 32 0 32 32 0 32 32
        r[9][i] = subgroupOr(v);
        //= 0 63 63 0 63 63 0 63 63 0 63 63 0 63 63 0 63 63 0 63 63 0 63 63 0 63 63 0 63 63 0 63 39
        //= 0 39 39 0 39 39
        r[10][i] = subgroupXor(v);
        //= 0 42 42 0 42 42 0 42 42 0 42 42 0 42 42 0 42 42 0 42 42 0 42 42 0 42 42 0 42 42 0 42 39
        //= 0 39 39 0 39 39
    }
}
