// Reductions and scans among the lanes that took a branch.
//! needs i16 subgroups
enable wgpu_int16;
enable subgroups;
@group(0) @binding(0) var<storage> x: array<i16>; //! in x i16: -3 -2 -1 0..36
@group(0) @binding(1) var<storage, read_write> r: array<array<i16, 39>>; //! out r i16:

@compute @workgroup_size(39)
fn main(@builtin(local_invocation_index) i: u32) {
    let v = x[i];
    if i % 3u != 0u {
        r[0][i] = subgroupAdd(v);
        //= 0 268 268 0 268 268 0 268 268 0 268 268 0 268 268 0 268 268 0 268 268 0 268 268 0 268
        //= 268 0 268 268 0 268 161 0 161 161 0 161 161
        r[1][i] = subgroupInclusiveAdd(v);
        //= 0 -2 -3 0 -2 0 0 4 9 0 16 24 0 34 45 0 58 72 0 88 105 0 124 144 0 166 189 0 214 240 0
        //= 268 29 0 60 92 0 126 161
        r[2][i] = subgroupExclusiveAdd(v);
        //= 0 0 -2 0 -3 -2 0 0 4 0 9 16 0 24 34 0 45 58 0 72 88 0 105 124 0 144 166 0 189 214 0 240
        //= 0 0 29 60 0 92 126
        r[3][i] = subgroupMul(select(i16(1), i16(2), v > i16(28)));
        //= 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 32 0 32 32 0 32 32
        r[4][i] = subgroupInclusiveMul(select(i16(1), i16(2), v > i16(28)));
        //= 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 2 0 4 8 0 16 32
        r[5][i] = subgroupExclusiveMul(select(i16(1), i16(2), v > i16(28)));
        //= 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 2 4 0 8 16
        r[6][i] = subgroupMin(v);
        //= 0 -2 -2 0 -2 -2 0 -2 -2 0 -2 -2 0 -2 -2 0 -2 -2 0 -2 -2 0 -2 -2 0 -2 -2 0 -2 -2 0 -2 29
        //= 0 29 29 0 29 29
        r[7][i] = subgroupMax(v);
        //= 0 28 28 0 28 28 0 28 28 0 28 28 0 28 28 0 28 28 0 28 28 0 28 28 0 28 28 0 28 28 0 28 35
        //= 0 35 35 0 35 35
        r[8][i] = subgroupAnd(v); //= 0*39
        r[9][i] = subgroupOr(v);
        //= 0 -1 -1 0 -1 -1 0 -1 -1 0 -1 -1 0 -1 -1 0 -1 -1 0 -1 -1 0 -1 -1 0 -1 -1 0 -1 -1 0 -1 63
        //= 0 63 63 0 63 63
        r[10][i] = subgroupXor(v);
        //= 0 22 22 0 22 22 0 22 22 0 22 22 0 22 22 0 22 22 0 22 22 0 22 22 0 22 22 0 22 22 0 22 35
        //= 0 35 35 0 35 35
    }
}
