// The operators on u16. They wrap, and a division that has no result gives the dividend.
//! needs u16
enable wgpu_int16;
@group(0) @binding(0) var<storage> all_a: array<u16>;
//! in all_a u16: 7 65529 7 32768 32767 9 0 32768 4660
@group(0) @binding(1) var<storage> all_b: array<u16>;
//! in all_b u16: 3 3 65533 65535 2 0 5 32768 1
@group(0) @binding(2) var<storage, read_write> r: array<array<u16, 9>>; //! out r u16:

@compute @workgroup_size(9)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    let b = all_b[i];
    r[0][i] = a + b; //= 10 65532 4 32767 32769 9 5 0 4661
    r[1][i] = a - b; //= 4 65526 10 32769 32765 9 65531 0 4659
    r[2][i] = a * b; //= 21 65515 65515 32768 65534 0 0 0 4660
    r[3][i] = a & b; //= 3 1 5 32768 2 0 0 32768 0
    r[4][i] = a | b; //= 7 65531 65535 65535 32767 9 5 32768 4661
    r[5][i] = a ^ b; //= 4 65530 65530 32767 32765 9 5 0 4661
    r[6][i] = a / b; //= 2 21843 0 0 16383 9 0 1 4660
    r[7][i] = a % b; //= 1 0 7 32768 1 0*4
    r[8][i] = ~a; //= 65528 6 65528 32767 32768 65526 65535 32767 60875
    r[9][i] = abs(a); //= 7 65529 7 32768 32767 9 0 32768 4660
    r[10][i] = min(a, b); //= 3 3 7 32768 2 0 0 32768 1
    r[11][i] = max(a, b); //= 7 65529 65533 65535 32767 9 5 32768 4660
    r[12][i] = clamp(a, u16(2), b); //= 3 3 7 32768 2 0 2 32768 1
    r[13][i] = select(a, b, a < b); //= 7 65529 65533 65535 32767 9 5 32768 4660
    r[14][i] = dot(vec2(a, b), vec2(b, u16(3))); //= 30 65524 65506 32765 4 0 15 32768 4663
    r[15][i] = u16(a == b); //= 0*7 1 0
    r[16][i] = u16(a != b); //= 1*7 0 1
    r[17][i] = u16(a < b); //= 0 0 1 1 0 0 1 0 0
    r[18][i] = u16(a <= b); //= 0 0 1 1 0 0 1 1 0
    r[19][i] = u16(a > b); //= 1 1 0 0 1 1 0 0 1
    r[20][i] = u16(a >= b); //= 1 1 0 0 1 1 0 1 1
}
