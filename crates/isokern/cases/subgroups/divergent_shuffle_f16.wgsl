// Shuffles among the lanes that took a branch. An absent lane gives zero.
//! needs f16 subgroups
enable f16;
enable subgroups;
@group(0) @binding(0) var<storage> x: array<f16>; //! in x f16: -3 -2 -1 0..36
@group(0) @binding(1) var<storage, read_write> r: array<array<f16, 39>>; //! out r f16:

@compute @workgroup_size(39)
fn main(@builtin(local_invocation_index) i: u32) {
    let v = x[i];
    if i % 3u != 0u {
        r[0][i] = subgroupBroadcastFirst(v);
        //= 0 -2 -2 0 -2 -2 0 -2 -2 0 -2 -2 0 -2 -2 0 -2 -2 0 -2 -2 0 -2 -2 0 -2 -2 0 -2 -2 0 -2 29
        //= 0 29 29 0 29 29
        r[1][i] = subgroupBroadcast(v, 2u);
        //= 0 -1 -1 0 -1 -1 0 -1 -1 0 -1 -1 0 -1 -1 0 -1 -1 0 -1 -1 0 -1 -1 0 -1 -1 0 -1 -1 0 -1 31
        //= 0 31 31 0 31 31
        r[2][i] = subgroupShuffle(v, i * 7u % 32u);
        //= 0 4 11 0 25 0 0 14 0 0 0 10 0 0 -1 0 13 20 0 2 0 0 23 -2 0 0 19 0 1 8 0 22 29 0*4 32 0
        r[3][i] = subgroupShuffleXor(v, 5u);
        //= 0 1 4 0 -2 0 0 -1 10 0 0 11 0 5 8 0 0 17 0 19 14 0 16 0 0 25 28 0 22 0 0 23 34 0 0 35 0
        //= 29 32
        r[4][i] = subgroupShuffleUp(v, 2u);
        //= 0*4 -1 0 0 2 0 0 5 0 0 8 0 0 11 0 0 14 0 0 17 0 0 20 0 0 23 0 0 26 0 0 29 0 0 32 0
        r[5][i] = subgroupShuffleDown(v, 3u);
        //= 0 1 2 0 4 5 0 7 8 0 10 11 0 13 14 0 16 17 0 19 20 0 22 23 0 25 26 0 28 0 0 0 32 0 34 35
        //= 0 0 0
        r[6][i] = quadBroadcast(v, 1u);
        //= 0 -2 -2 0 2 2 0 2 0*5 10 10 0 14 14 0 14 0*5 22 22 0 26 26 0 26 0*5 34 34
        r[7][i] = quadSwapX(v); //= 0*4 2 1 0*4 8 7 0*4 14 13 0*4 20 19 0*4 26 25 0*4 32 31 0 0 0
        r[8][i] = quadSwapY(v); //= 0*5 4 0 2 7 0 5 0*6 16 0 14 19 0 17 0*6 28 0 26 31 0 29 0*4
        r[9][i] = quadSwapDiagonal(v);
        //= 0 -1 -2 0 4 0 0 1 8 0 0 5 0 11 10 0 16 0 0 13 20 0 0 17 0 23 22 0 28 0 0 25 32 0 0 29 0
        //= 35 34
    }
}
