// Every path must return a value.
fn f(n: i32) -> i32 { if n > 0 { return n; } } //! error without returning its `i32`

@compute @workgroup_size(1)
fn main() {
    _ = f(1);
}
