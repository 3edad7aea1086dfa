// An error keeps its line after uses of an alias that is shorter than its type.
alias M = mat4x4<f32>;

@compute @workgroup_size(1)
fn main() {
    let a = M(M(M(M(M()))));
    _ = a + a[0]; //! error `mat4x4<f32>` and `vec4<f32>`
    _ = M(M(M(M(M()))));
}
