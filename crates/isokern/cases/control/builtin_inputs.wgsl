// Every position of a three-dimensional launch, the x axis varying fastest.
//! groups 2 1 2
struct Position {
    @builtin(local_invocation_id) local: vec3u,
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) count: vec3u,
}
@group(0) @binding(0) var<storage, read_write> r: array<u32>;
//! out r u32: 0xca2dd00 0xca2dd64 0xca2ddc8 0xca2dd0a 0xca2dd6e 0xca2ddd2 0xca2dd01 0xca2dd65
//= 0xca2ddc9 0xca2dd0b 0xca2dd6f 0xca2ddd3 0xca463a0 0xca46404 0xca46468 0xca463aa 0xca4640e
//= 0xca46472 0xca463a1 0xca46405 0xca46469 0xca463ab 0xca4640f 0xca46473 0xca2e0e8 0xca2e14c
//= 0xca2e1b0 0xca2e0f2 0xca2e156 0xca2e1ba 0xca2e0e9 0xca2e14d 0xca2e1b1 0xca2e0f3 0xca2e157
//= 0xca2e1bb 0xca46788 0xca467ec 0xca46850 0xca46792 0xca467f6 0xca4685a 0xca46789 0xca467ed
//= 0xca46851 0xca46793 0xca467f7 0xca4685b
@group(0) @binding(1) var<storage, read_write> global: array<u32>;
//! out global u32: 0 100 200 10 110 210 1 101 201 11 111 211 300 400 500 310 410 510 301 401 501
//= 311 411 511 2 102 202 12 112 212 3 103 203 13 113 213 302 402 502 312 412 512 303 403 503 313
//= 413 513

fn digits(v: vec3u) -> u32 { return dot(v, vec3(100u, 10u, 1u)); }

@compute @workgroup_size(3, 2, 2)
fn main(
    p: Position,
    @builtin(local_invocation_index) i: u32,
    @builtin(global_invocation_id) id: vec3u,
) {
    let at = (p.group.z * 2u + p.group.x) * 12u + i;
    r[at] = digits(p.count) * 1000000u + digits(p.group) * 1000u + digits(p.local);
    global[at] = digits(id);
}
