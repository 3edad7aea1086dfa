// Moves elements between a dense array and a strided one. The host defines T, Index and RANK.

struct Walk {
    // The length and the stride of each axis, the innermost first. A negative stride wraps.
    axes: array<vec2<u64>, RANK>,
    first: u64,
    count: u64,
}

@group(0) @binding(0) var<storage> input: array<T>;
@group(0) @binding(1) var<storage, read_write> output: array<T>;
@group(0) @binding(2) var<uniform> walk: Walk;

fn strided(dense: Index) -> Index {
    var rest = dense;
    var position = Index(walk.first);
    for (var axis = 0u; axis + 1u < RANK; axis++) {
        let side = Index(walk.axes[axis].x);
        let outer = rest / side;
        position += (rest - outer * side) * Index(walk.axes[axis].y);
        rest = outer;
    }
    return position + rest * Index(walk.axes[RANK - 1u].y);
}

@compute @workgroup_size(256)
fn gather(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let dense = Index(group.x) * 256 + Index(lane);
    if dense < Index(walk.count) {
        output[dense] = input[strided(dense)];
    }
}

@compute @workgroup_size(256)
fn scatter(@builtin(workgroup_id) group: vec3u, @builtin(local_invocation_index) lane: u32) {
    let dense = Index(group.x) * 256 + Index(lane);
    if dense < Index(walk.count) {
        output[strided(dense)] = input[dense];
    }
}
