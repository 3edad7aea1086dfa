// Division by constants, which a compiler turns into products and shifts.
@group(0) @binding(0) var<storage> all_a: array<u32>;
//! in all_a u32: 0 6 0xffffffff 0xfffffd7f 0x80000000 0x7fffffff 1000003
@group(0) @binding(1) var<storage, read_write> r: array<array<u32, 7>>; //! out r u32:

@compute @workgroup_size(7)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    r[0][i] = a / 1u; //= 0 6 0xffffffff 0xfffffd7f 0x80000000 0x7fffffff 1000003
    r[1][i] = a % 1u; //= 0*7
    r[2][i] = a / 2u; //= 0 3 0x7fffffff 0x7ffffebf 0x40000000 0x3fffffff 500001
    r[3][i] = a % 2u; //= 0 0 1 1 0 1 1
    r[4][i] = a / 3u; //= 0 2 0x55555555 0x5555547f 0x2aaaaaaa 0x2aaaaaaa 333334
    r[5][i] = a % 3u; //= 0 0 0 2 2 1 1
    r[6][i] = a / 7u; //= 0 0 0x24924924 0x249248c9 0x12492492 0x12492492 142857
    r[7][i] = a % 7u; //= 0 6 3 0 2 1 4
    r[8][i] = a / 10u; //= 0 0 0x19999999 0x19999959 0xccccccc 0xccccccc 100000
    r[9][i] = a % 10u; //= 0 6 5 5 8 7 3
    r[10][i] = a / 64u; //= 0 0 0x3ffffff 0x3fffff5 0x2000000 0x1ffffff 15625
    r[11][i] = a % 64u; //= 0 6 63 63 0 63 3
    r[12][i] = a / 641u; //= 0 0 0x663d80 0x663d7f 0x331ec0 0x331ec0 1560
    r[13][i] = a % 641u; //= 0 6 639 640 320 319 43
    r[14][i] = a / 4294967295u; //= 0 0 1 0*4
    r[15][i] = a % 4294967295u; //= 0 6 0 0xfffffd7f 0x80000000 0x7fffffff 1000003
    r[16][i] = a / 2147483649u; //= 0 0 1 1 0 0 0
    r[17][i] = a % 2147483649u; //= 0 6 0x7ffffffe 0x7ffffd7e 0x80000000 0x7fffffff 1000003
}
