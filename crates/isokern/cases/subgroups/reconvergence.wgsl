// Lanes that part at a branch or leave a loop are together again after it; those that return
// stay away.
//! needs subgroups
@group(0) @binding(0) var<storage, read_write> r: array<array<u32, 32>>; //! out r u32:

fn lanes() -> u32 { return subgroupAdd(1u); }

@compute @workgroup_size(32)
fn main(@builtin(local_invocation_index) i: u32) {
    if i < 10u { r[0][i] = lanes(); } else { r[0][i] = lanes(); } //= 10*10 22*22
    r[1][i] = lanes(); //= 32*32
    for (var k = 0u; ; k++) {
        if k == i / 12u {
            r[2][i] = lanes(); //= 12*24 8*8
            break;
        }
        if i % 2u == 1u { continue; }
        r[3][i] += lanes(); //= 0*12 10 0 10 0 10 0 10 0 10 0 10 0 14 0 14 0 14 0 14 0
    }
    switch i / 4u {
        case 0u, 2u: { r[4][i] = lanes(); } //= 8*4 0*4 8*4 0*20
        case 1u: { return; }
        default: {}
    }
    r[5][i] = lanes(); //= 28*4 0*4 28*24
}
