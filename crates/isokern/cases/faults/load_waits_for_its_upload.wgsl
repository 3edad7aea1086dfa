// The load of `matrices.row` depends on nothing, but must not start before its upload has ended.
struct Params { first: u32, table: array<vec4i, 3> }
struct Matrices { row: u32, all: array<mat4x3f> }
@group(0) @binding(0) var<uniform> params: Params; //! in params u32: 0 _ _ _ 1..13
@group(0) @binding(1) var<storage> one: array<u32>; //! in one u32: 0
@group(0) @binding(2) var<storage> matrices: Matrices; //! in matrices u32: 4 _ _ _ f32: 0..16
@group(0) @binding(3) var<storage, read_write> values: array<f32>; //! in values f32: 0..32
//! out values f32: nan*32
@group(0) @binding(4) var<storage, read_write> hashes: array<u32>; //! out hashes u32:
//= 813706508 1921043126 1887548276 2797601729 3577742273 4032824257 127927233 517997505
//= 908067777 1135608769 1330643905 1525679041 1720714177 1915749313 2110784449 2305819585
//= 2500854721 2614625217 2712142785 2809660353 2907177921 3004695489 3102213057 3199730625
//= 3297248193 3394765761 3492283329 3589800897 3687318465 3784836033 3882353601 3979871169
var<workgroup> tile: array<vec4u, 32>;

fn bits(x: f32) -> u32 { return bitcast<u32>(select(x, 1.0, x != x)); }

@compute @workgroup_size(16, 1, 2)
fn main(@builtin(local_invocation_index) lane: u32, @builtin(workgroup_id) group: vec3u) {
    let id = group.x * 32u + lane;
    let product = params.table[lane][id % 4u] * params.table[tile[lane][3] % 3u][id + params.first];
    let offset = max(arrayLength(&one) & 7u, 1u);
    let inserted = insertBits(~params.table[lane][2], product, offset, countLeadingZeros(group.x)); //! fault out of bounds
    let whole = trunc(values[id]);
    let difference = values[id] - matrices.all[group.x][0][matrices.row % 3u];
    values[id] -= bitcast<f32>(~(lane & ~3u));
    var hash = u32(params.table[id + params.first][1]) * 5u + u32(inserted);
    hash = hash * 31u + bits(whole) * 5u + bits(difference);
    hashes[id] = hash * 31u + tile[lane][2] * 5u + tile[lane][3];
}
