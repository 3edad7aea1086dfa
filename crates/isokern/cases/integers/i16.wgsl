// The operators on i16. They wrap, and a division that has no result gives the dividend.
//! needs i16
enable wgpu_int16;
@group(0) @binding(0) var<storage> all_a: array<i16>;
//! in all_a i16: 7 -7 7 -32768 32767 9 0 -32768 4660
@group(0) @binding(1) var<storage> all_b: array<i16>; //! in all_b i16: 3 3 -3 -1 2 0 5 -32768 1
@group(0) @binding(2) var<storage, read_write> r: array<array<i16, 9>>; //! out r i16:

@compute @workgroup_size(9)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    let b = all_b[i];
    r[0][i] = a + b; //= 10 -4 4 32767 -32767 9 5 0 4661
    r[1][i] = a - b; //= 4 -10 10 -32767 32765 9 -5 0 4659
    r[2][i] = a * b; //= 21 -21 -21 -32768 -2 0 0 0 4660
    r[3][i] = a & b; //= 3 1 5 -32768 2 0 0 -32768 0
    r[4][i] = a | b; //= 7 -5 -1 -1 32767 9 5 -32768 4661
    r[5][i] = a ^ b; //= 4 -6 -6 32767 32765 9 5 0 4661
    r[6][i] = a / b; //= 2 -2 -2 -32768 16383 9 0 1 4660
    r[7][i] = a % b; //= 1 -1 1 0 1 0*4
    r[8][i] = ~a; //= -8 6 -8 32767 -32768 -10 -1 32767 -4661
    r[9][i] = abs(a); //= 7 7 7 -32768 32767 9 0 -32768 4660
    r[10][i] = min(a, b); //= 3 -7 -3 -32768 2 0 0 -32768 1
    r[11][i] = max(a, b); //= 7 3 7 -1 32767 9 5 -32768 4660
    r[12][i] = clamp(a, i16(2), b); //= 3 2 -3 -1 2 0 2 -32768 1
    r[13][i] = select(a, b, a < b); //= 7 3 7 -1 32767 9 5 -32768 4660
    r[14][i] = dot(vec2(a, b), vec2(b, i16(3))); //= 30 -12 -30 32765 4 0 15 -32768 4663
    r[15][i] = i16(a == b); //= 0*7 1 0
    r[16][i] = i16(a != b); //= 1*7 0 1
    r[17][i] = i16(a < b); //= 0 1 0 1 0 0 1 0 0
    r[18][i] = i16(a <= b); //= 0 1 0 1 0 0 1 1 0
    r[19][i] = i16(a > b); //= 1 0 1 0 1 1 0 0 1
    r[20][i] = i16(a >= b); //= 1 0 1 0 1 1 0 1 1
    r[21][i] = -a; //= -7 7 -7 -32768 -32767 -9 0 -32768 -4660
    r[22][i] = sign(a); //= 1 -1 1 -1 1 1 0 -1 1
}
