// The operators on u64. They wrap, and a division that has no result gives the dividend.
//! needs u64
@group(0) @binding(0) var<storage> all_a: array<u64>;
//! in all_a u64: 7 0xfffffffffffffff9 7 0x8000000000000000 0x7fffffffffffffff 9 0
//= 0x8000000000000000 0x123456789abcdef1
@group(0) @binding(1) var<storage> all_b: array<u64>;
//! in all_b u64: 3 3 0xfffffffffffffffd 0xffffffffffffffff 2 0 5 0x8000000000000000 0x1234567
@group(0) @binding(2) var<storage, read_write> r: array<array<u64, 9>>; //! out r u64:

@compute @workgroup_size(9)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    let b = all_b[i];
    r[0][i] = a + b;
    //= 10 0xfffffffffffffffc 4 0x7fffffffffffffff 0x8000000000000001 9 5 0 0x123456789be02458
    r[1][i] = a - b;
    //= 4 0xfffffffffffffff6 10 0x8000000000000001 0x7ffffffffffffffd 9 0xfffffffffffffffb 0
    //= 0x123456789999998a
    r[2][i] = a * b;
    //= 21 0xffffffffffffffeb 0xffffffffffffffeb 0x8000000000000000 0xfffffffffffffffe 0 0 0
    //= 0xb97530ec9607a7f7
    r[3][i] = a & b; //= 3 1 5 0x8000000000000000 2 0 0 0x8000000000000000 0x204461
    r[4][i] = a | b;
    //= 7 0xfffffffffffffffb 0xffffffffffffffff 0xffffffffffffffff 0x7fffffffffffffff 9 5
    //= 0x8000000000000000 0x123456789bbfdff7
    r[5][i] = a ^ b;
    //= 4 0xfffffffffffffffa 0xfffffffffffffffa 0x7fffffffffffffff 0x7ffffffffffffffd 9 5 0
    //= 0x123456789b9f9b96
    r[6][i] = a / b; //= 2 0x5555555555555553 0 0 0x3fffffffffffffff 9 0 1 0x1000000790
    r[7][i] = a % b; //= 1 0 7 0x8000000000000000 1 0 0 0 1025
    r[8][i] = ~a;
    //= 0xfffffffffffffff8 6 0xfffffffffffffff8 0x7fffffffffffffff 0x8000000000000000
    //= 0xfffffffffffffff6 0xffffffffffffffff 0x7fffffffffffffff 0xedcba9876543210e
    r[9][i] = abs(a);
    //= 7 0xfffffffffffffff9 7 0x8000000000000000 0x7fffffffffffffff 9 0 0x8000000000000000
    //= 0x123456789abcdef1
    r[10][i] = min(a, b); //= 3 3 7 0x8000000000000000 2 0 0 0x8000000000000000 0x1234567
    r[11][i] = max(a, b);
    //= 7 0xfffffffffffffff9 0xfffffffffffffffd 0xffffffffffffffff 0x7fffffffffffffff 9 5
    //= 0x8000000000000000 0x123456789abcdef1
    r[12][i] = clamp(a, u64(2), b); //= 3 3 7 0x8000000000000000 2 0 2 0x8000000000000000 0x1234567
    r[13][i] = select(a, b, a < b);
    //= 7 0xfffffffffffffff9 0xfffffffffffffffd 0xffffffffffffffff 0x7fffffffffffffff 9 5
    //= 0x8000000000000000 0x123456789abcdef1
    r[14][i] = dot(vec2(a, b), vec2(b, u64(3)));
    //= 30 0xfffffffffffffff4 0xffffffffffffffe2 0x7ffffffffffffffd 4 0 15 0x8000000000000000
    //= 0xb97530ec9971782c
    r[15][i] = u64(a == b); //= 0*7 1 0
    r[16][i] = u64(a != b); //= 1*7 0 1
    r[17][i] = u64(a < b); //= 0 0 1 1 0 0 1 0 0
    r[18][i] = u64(a <= b); //= 0 0 1 1 0 0 1 1 0
    r[19][i] = u64(a > b); //= 1 1 0 0 1 1 0 0 1
    r[20][i] = u64(a >= b); //= 1 1 0 0 1 1 0 1 1
}
