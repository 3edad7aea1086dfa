// Reductions and scans in a whole subgroup and in one of five lanes.
//! needs subgroups
enable subgroups;
@group(0) @binding(0) var<storage> x: array<f32>; //! in x f32: -3 -2 -1 0..34
@group(0) @binding(1) var<storage, read_write> r: array<array<f32, 37>>; //! out r f32:

@compute @workgroup_size(37)
fn main(@builtin(local_invocation_index) i: u32) {
    let v = x[i];
    r[0][i] = subgroupAdd(v); //= 400*32 155*5
    r[1][i] = subgroupInclusiveAdd(v);
    //= -3 -5 -6 -6 -5 -3 0 4 9 15 22 30 39 49 60 72 85 99 114 130 147 165 184 204 225 247 270 294
    //= 319 345 372 400 29 59 90 122 155
    r[2][i] = subgroupExclusiveAdd(v);
    //= 0 -3 -5 -6 -6 -5 -3 0 4 9 15 22 30 39 49 60 72 85 99 114 130 147 165 184 204 225 247 270 294
    //= 319 345 372 0 29 59 90 122
    r[3][i] = subgroupMul(select(f32(1), f32(2), v > f32(28))); //= 1*32 32*5
    r[4][i] = subgroupInclusiveMul(select(f32(1), f32(2), v > f32(28))); //= 1*32 2 4 8 16 32
    r[5][i] = subgroupExclusiveMul(select(f32(1), f32(2), v > f32(28))); //= 1*33 2 4 8 16
    r[6][i] = subgroupMin(v); //= -3*32 29*5
    r[7][i] = subgroupMax(v); //= 28*32 33*5
}
