// Shuffles among the lanes that took a branch. An absent lane gives zero.
//! needs subgroups
enable subgroups;
@group(0) @binding(0) var<storage> x: array<u32>; //! in x u32: 1..40
@group(0) @binding(1) var<storage, read_write> r: array<array<u32, 39>>; //! out r u32:

@compute @workgroup_size(39)
fn main(@builtin(local_invocation_index) i: u32) {
    let v = x[i];
    if i % 3u != 0u {
        r[0][i] = subgroupBroadcastFirst(v);
        //= 0 2 2 0 2 2 0 2 2 0 2 2 0 2 2 0 2 2 0 2 2 0 2 2 0 2 2 0 2 2 0 2 33 0 33 33 0 33 33
        r[1][i] = subgroupBroadcast(v, 2u);
        //= 0 3 3 0 3 3 0 3 3 0 3 3 0 3 3 0 3 3 0 3 3 0 3 3 0 3 3 0 3 3 0 3 35 0 35 35 0 35 35
        r[2][i] = subgroupShuffle(v, i * 7u % 32u);
        //= 0 8 15 0 29 0 0 18 0 0 0 14 0 0 3 0 17 24 0 6 0 0 27 2 0 0 23 0 5 12 0 26 33 0*4 36 0
        r[3][i] = subgroupShuffleXor(v, 5u);
        //= 0 5 8 0 2 0 0 3 14 0 0 15 0 9 12 0 0 21 0 23 18 0 20 0 0 29 32 0 26 0 0 27 38 0 0 39 0
        //= 33 36
        r[4][i] = subgroupShuffleUp(v, 2u);
        //= 0*4 3 0 0 6 0 0 9 0 0 12 0 0 15 0 0 18 0 0 21 0 0 24 0 0 27 0 0 30 0 0 33 0 0 36 0
        r[5][i] = subgroupShuffleDown(v, 3u);
        //= 0 5 6 0 8 9 0 11 12 0 14 15 0 17 18 0 20 21 0 23 24 0 26 27 0 29 30 0 32 0 0 0 36 0 38
        //= 39 0 0 0
        r[6][i] = quadBroadcast(v, 1u);
        //= 0 2 2 0 6 6 0 6 0*5 14 14 0 18 18 0 18 0*5 26 26 0 30 30 0 30 0*5 38 38
        r[7][i] = quadSwapX(v); //= 0*4 6 5 0*4 12 11 0*4 18 17 0*4 24 23 0*4 30 29 0*4 36 35 0 0 0
        r[8][i] = quadSwapY(v); //= 0*5 8 0 6 11 0 9 0*6 20 0 18 23 0 21 0*6 32 0 30 35 0 33 0*4
        r[9][i] = quadSwapDiagonal(v);
        //= 0 3 2 0 8 0 0 5 12 0 0 9 0 15 14 0 20 0 0 17 24 0 0 21 0 27 26 0 32 0 0 29 36 0 0 33 0
        //= 39 38
    }
}
