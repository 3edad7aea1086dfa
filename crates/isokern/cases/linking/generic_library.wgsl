// Sources see each other's names in any order, and the host supplies a type and a constant.
//! define T i32
//! define COUNT 2u + 1u
@group(0) @binding(0) var<storage> x: array<T>; //! in x i32: 3 -9 4 100
@group(0) @binding(1) var<storage, read_write> r: T; //! out r i32: 16

fn combine(a: T, b: T) -> T { return a + abs(b); }

@compute @workgroup_size(1)
fn main() {
    r = fold(array<T, COUNT>(x[0], x[1], x[2]));
}

//! file fold.wgsl
fn fold(values: array<T, COUNT>) -> T {
    var total = T();
    for (var k = 0u; k < COUNT; k++) { total = combine(total, values[k]); }
    return total;
}
