// Pointers to storage and workgroup memory as parameters, with a barrier behind one.
@group(0) @binding(0) var<storage> a: array<u32>; //! in a u32: 1 2 3 4
@group(0) @binding(1) var<storage> b: array<u32>; //! in b u32: 10 20 30
@group(0) @binding(2) var<storage, read_write> r: array<vec2u>;
//! out r u32: 34 4  33 10  22 4  11 10
var<workgroup> left: array<u32, 4>;
var<workgroup> right: array<u32, 4>;
var<workgroup> total: atomic<u32>;

fn nearest(p: ptr<storage, array<u32>>, i: u32) -> u32 { return p[min(i, arrayLength(p) - 1u)]; }
fn put(p: ptr<storage, vec2u, read_write>, v: vec2u) { *p = v; }
fn count(p: ptr<workgroup, atomic<u32>>, n: u32) { atomicAdd(p, n); }

fn reversed(p: ptr<workgroup, array<u32, 4>>, i: u32, value: u32) -> u32 {
    p[i] = value;
    workgroupBarrier();
    return p[3u - i];
}

@compute @workgroup_size(4)
fn main(@builtin(local_invocation_index) i: u32) {
    count(&total, i + 1u);
    let sum = reversed(&left, i, nearest(&a, i)) + reversed(&right, i, nearest(&b, i));
    put(&r[i], vec2(sum, select(4u, atomicLoad(&total), i % 2u == 1u)));
}
