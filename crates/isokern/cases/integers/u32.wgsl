// The operators on u32. They wrap, and a division that has no result gives the dividend.
@group(0) @binding(0) var<storage> all_a: array<u32>;
//! in all_a u32: 7 0xfffffff9 7 0x80000000 0x7fffffff 9 0 0x80000000 0x12345678
@group(0) @binding(1) var<storage> all_b: array<u32>;
//! in all_b u32: 3 3 0xfffffffd 0xffffffff 2 0 5 0x80000000 291
@group(0) @binding(2) var<storage, read_write> r: array<array<u32, 9>>; //! out r u32:

@compute @workgroup_size(9)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    let b = all_b[i];
    r[0][i] = a + b; //= 10 0xfffffffc 4 0x7fffffff 0x80000001 9 5 0 0x1234579b
    r[1][i] = a - b; //= 4 0xfffffff6 10 0x80000001 0x7ffffffd 9 0xfffffffb 0 0x12345555
    r[2][i] = a * b; //= 21 0xffffffeb 0xffffffeb 0x80000000 0xfffffffe 0 0 0 0xb17e4a68
    r[3][i] = a & b; //= 3 1 5 0x80000000 2 0 0 0x80000000 32
    r[4][i] = a | b; //= 7 0xfffffffb 0xffffffff 0xffffffff 0x7fffffff 9 5 0x80000000 0x1234577b
    r[5][i] = a ^ b; //= 4 0xfffffffa 0xfffffffa 0x7fffffff 0x7ffffffd 9 5 0 0x1234575b
    r[6][i] = a / b; //= 2 0x55555553 0 0 0x3fffffff 9 0 1 0x1003d0
    r[7][i] = a % b; //= 1 0 7 0x80000000 1 0 0 0 264
    r[8][i] = ~a;
    //= 0xfffffff8 6 0xfffffff8 0x7fffffff 0x80000000 0xfffffff6 0xffffffff 0x7fffffff 0xedcba987
    r[9][i] = abs(a); //= 7 0xfffffff9 7 0x80000000 0x7fffffff 9 0 0x80000000 0x12345678
    r[10][i] = min(a, b); //= 3 3 7 0x80000000 2 0 0 0x80000000 291
    r[11][i] = max(a, b);
    //= 7 0xfffffff9 0xfffffffd 0xffffffff 0x7fffffff 9 5 0x80000000 0x12345678
    r[12][i] = clamp(a, u32(2), b); //= 3 3 7 0x80000000 2 0 2 0x80000000 291
    r[13][i] = select(a, b, a < b);
    //= 7 0xfffffff9 0xfffffffd 0xffffffff 0x7fffffff 9 5 0x80000000 0x12345678
    r[14][i] = dot(vec2(a, b), vec2(b, u32(3)));
    //= 30 0xfffffff4 0xffffffe2 0x7ffffffd 4 0 15 0x80000000 0xb17e4dd1
    r[15][i] = u32(a == b); //= 0*7 1 0
    r[16][i] = u32(a != b); //= 1*7 0 1
    r[17][i] = u32(a < b); //= 0 0 1 1 0 0 1 0 0
    r[18][i] = u32(a <= b); //= 0 0 1 1 0 0 1 1 0
    r[19][i] = u32(a > b); //= 1 1 0 0 1 1 0 0 1
    r[20][i] = u32(a >= b); //= 1 1 0 0 1 1 0 1 1
}
