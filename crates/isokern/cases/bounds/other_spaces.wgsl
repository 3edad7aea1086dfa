// The rule holds for workgroup, private, function, uniform and constant data, and for values.
//! specialise
@group(0) @binding(0) var<uniform> x: array<vec4u, 2>; //! in x u32: 1..9
@group(0) @binding(1) var<storage, read_write> r: array<u32>; //! out r u32:
const TABLE = array(1u, 2u, 3u, 4u);
var<workgroup> group: array<array<u32, 4>, 2>;
var<private> own: array<array<u32, 4>, 2>;

@compute @workgroup_size(1)
fn main() {
    let four = x[0].w;
    group[0][four] = 9u; //! fault out of bounds
    own[0][four] = 9u;
    var local = array(TABLE, TABLE);
    local[0][four] = 9u;
    var v = x[1];
    v[four] = 9u;
    r[0] = group[1][0] + own[1][0] + local[1][0]; //= 1
    r[1] = group[0][four] + own[0][four] + local[0][four] + v[four]; //= 0
    r[2] = x[four].x + TABLE[four] + (v + 1u)[four]; //= 0
    r[3] = dot(v, vec4(1u)); //= 26
}
