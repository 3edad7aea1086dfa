// A kernel may use the names of our predeclared functions and types for its own.
alias u8 = f32;
@group(0) @binding(0) var<storage> x: array<u8>; //! in x f32: 1 2
@group(0) @binding(1) var<storage, read_write> r: vec2f; //! out r f32: 12 20

fn mulHigh(a: f32, b: f32) -> f32 { return a * 10.0 + b; }
fn sin(a: f32) -> f32 { return a * 10.0; }

@compute @workgroup_size(1)
fn main() {
    r = vec2(mulHigh(x[0], x[1]), sin(x[1]) + floor(cos(x[0])));
}
