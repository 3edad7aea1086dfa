// Shuffles in a whole subgroup. An absent lane gives zero.
//! needs subgroups
enable subgroups;
@group(0) @binding(0) var<storage> x: array<u32>; //! in x u32: 1..33
@group(0) @binding(1) var<storage, read_write> r: array<array<u32, 32>>; //! out r u32:

@compute @workgroup_size(32)
fn main(@builtin(local_invocation_index) i: u32) {
    let v = x[i];
    r[0][i] = subgroupBroadcastFirst(v); //= 1*32
    r[1][i] = subgroupBroadcast(v, 2u); //= 3*32
    r[2][i] = subgroupShuffle(v, i * 7u % 32u);
    //= 1 8 15 22 29 4 11 18 25 32 7 14 21 28 3 10 17 24 31 6 13 20 27 2 9 16 23 30 5 12 19 26
    r[3][i] = subgroupShuffleXor(v, 5u);
    //= 6 5 8 7 2 1 4 3 14 13 16 15 10 9 12 11 22 21 24 23 18 17 20 19 30 29 32 31 26 25 28 27
    r[4][i] = subgroupShuffleUp(v, 2u); //= 0 0..31
    r[5][i] = subgroupShuffleDown(v, 3u); //= 4..33 0 0 0
    r[6][i] = quadBroadcast(v, 1u); //= 2*4 6*4 10*4 14*4 18*4 22*4 26*4 30*4
    r[7][i] = quadSwapX(v);
    //= 2 1 4 3 6 5 8 7 10 9 12 11 14 13 16 15 18 17 20 19 22 21 24 23 26 25 28 27 30 29 32 31
    r[8][i] = quadSwapY(v);
    //= 3 4 1 2 7 8 5 6 11 12 9 10 15 16 13 14 19 20 17 18 23 24 21 22 27 28 25 26 31 32 29 30
    r[9][i] = quadSwapDiagonal(v);
    //= 4 3 2 1 8 7 6 5 12 11 10 9 16 15 14 13 20 19 18 17 24 23 22 21 28 27 26 25 32 31 30 29
}
