// mix, smoothstep and quantizeToF16.
@group(0) @binding(0) var<storage> all_a: array<f32>; //! in all_a f32: -1 0 0.25 0.5 1 3
@group(0) @binding(1) var<storage, read_write> r: array<array<f32, 6>>; //! out r f32:

@compute @workgroup_size(6)
fn main(@builtin(local_invocation_index) i: u32) {
    let a = all_a[i];
    r[0][i] = mix(2.0, 10.0, a); //= -6 2 4 6 10 26
    r[1][i] = smoothstep(0.0, 1.0, a); //= 0 0 0.15625 0.5 1 1
    r[2][i] = quantizeToF16(a + 0.1);
    //= -0.89990234 0.099975586 0.35009766 0.60009766 1.0996094 3.0996094
}
