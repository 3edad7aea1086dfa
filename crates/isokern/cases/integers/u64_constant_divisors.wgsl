// Division by constants, which a compiler turns into products and shifts.
//! needs u64
@group(0) @binding(0) var<storage> all_a: array<u64>;
//! in all_a u64: 0 6 0xffffffffffffffff 0xfffffffffffffd7f 0x8000000000000000 0x7fffffffffffffff
//= 1000003
@group(0) @binding(1) var<storage, read_write> r: array<array<u64, 7>>; //! out r u64:

@compute @workgroup_size(7)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    r[0][i] = a / 1lu;
    //= 0 6 0xffffffffffffffff 0xfffffffffffffd7f 0x8000000000000000 0x7fffffffffffffff 1000003
    r[1][i] = a % 1lu; //= 0*7
    r[2][i] = a / 2lu;
    //= 0 3 0x7fffffffffffffff 0x7ffffffffffffebf 0x4000000000000000 0x3fffffffffffffff 500001
    r[3][i] = a % 2lu; //= 0 0 1 1 0 1 1
    r[4][i] = a / 3lu;
    //= 0 2 0x5555555555555555 0x555555555555547f 0x2aaaaaaaaaaaaaaa 0x2aaaaaaaaaaaaaaa 333334
    r[5][i] = a % 3lu; //= 0 0 0 2 2 1 1
    r[6][i] = a / 7lu;
    //= 0 0 0x2492492492492492 0x2492492492492436 0x1249249249249249 0x1249249249249249 142857
    r[7][i] = a % 7lu; //= 0 6 1 5 1 0 4
    r[8][i] = a / 10lu;
    //= 0 0 0x1999999999999999 0x1999999999999959 0xccccccccccccccc 0xccccccccccccccc 100000
    r[9][i] = a % 10lu; //= 0 6 5 5 8 7 3
    r[10][i] = a / 64lu;
    //= 0 0 0x3ffffffffffffff 0x3fffffffffffff5 0x200000000000000 0x1ffffffffffffff 15625
    r[11][i] = a % 64lu; //= 0 6 63 63 0 63 3
    r[12][i] = a / 641lu;
    //= 0 0 0x663d80ff99c27f 0x663d80ff99c27e 0x331ec07fcce13f 0x331ec07fcce13f 1560
    r[13][i] = a % 641lu; //= 0 6 0 1 321 320 43
    r[14][i] = a / 18446744073709551615lu; //= 0 0 1 0*4
    r[15][i] = a % 18446744073709551615lu;
    //= 0 6 0 0xfffffffffffffd7f 0x8000000000000000 0x7fffffffffffffff 1000003
    r[16][i] = a / 9223372036854775809lu; //= 0 0 1 1 0 0 0
    r[17][i] = a % 9223372036854775809lu;
    //= 0 6 0x7ffffffffffffffe 0x7ffffffffffffd7e 0x8000000000000000 0x7fffffffffffffff 1000003
}
