// Workgroup memory that is read where it has not been written is zero, whatever else was written.
//! groups 600
//! specialise
@group(0) @binding(0) var<storage> never: u32; //! in never u32: 0
@group(0) @binding(1) var<storage, read_write> dirty: array<atomic<u32>>; //! out dirty u32: 0*5
var<workgroup> short_of_one: array<u32, 33>;
var<workgroup> by_some: array<u32, 32>;
var<workgroup> in_a_branch: array<u32, 32>;
var<workgroup> in_a_loop: array<u32, 32>;
var<workgroup> one_field: array<vec2u, 32>;

@compute @workgroup_size(32)
fn main(@builtin(local_invocation_index) i: u32) {
    short_of_one[i] = 0u;
    if i != 7u { by_some[i] = 0u; }
    if never != 0u { in_a_branch[i] = 0u; }
    for (var round = 0u; round < never; round++) { in_a_loop[i] = 0u; }
    one_field[i].x = 0u;
    workgroupBarrier();
    var seen = array(short_of_one[i + 1u], by_some[i], in_a_branch[i], in_a_loop[i], one_field[i].y);
    for (var n = 0u; n < 5u; n++) { atomicOr(&dirty[n], seen[n]); }
    workgroupBarrier();
    short_of_one[i + 1u] = 1u;
    by_some[i] = 1u;
    in_a_branch[i] = 1u;
    in_a_loop[i] = 1u;
    one_field[i] = vec2u(1u);
}
