// Reductions and scans among the lanes that took a branch.
//! needs f16 subgroups
enable f16;
enable subgroups;
@group(0) @binding(0) var<storage> x: array<f16>; //! in x f16: -3 -2 -1 0..36
@group(0) @binding(1) var<storage, read_write> r: array<array<f16, 39>>; //! out r f16:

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
        r[3][i] = subgroupMul(select(f16(1), f16(2), v > f16(28)));
        //= 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 32 0 32 32 0 32 32
        r[4][i] = subgroupInclusiveMul(select(f16(1), f16(2), v > f16(28)));
        //= 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 2 0 4 8 0 16 32
        r[5][i] = subgroupExclusiveMul(select(f16(1), f16(2), v > f16(28)));
        //= 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 1 1 0 2 4 0 8 16
        r[6][i] = subgroupMin(v);
        //= 0 -2 -2 0 -2 -2 0 -2 -2 0 -2 -2 0 -2 -2 0 -2 -2 0 -2 -2 0 -2 -2 0 -2 -2 0 -2 -2 0 -2 29
        //= 0 29 29 0 29 29
        r[7][i] = subgroupMax(v);
        //= 0 28 28 0 28 28 0 28 28 0 28 28 0 28 28 0 28 28 0 28 28 0 28 28 0 28 28 0 28 28 0 28 35
        //= 0 35 35 0 35 35
    }
}
