// Operands and arguments are evaluated from left to right, the target of an assignment first.
@group(0) @binding(0) var<storage, read_write> r: array<u32>; //! out r u32:
var<private> count: u32;

fn next() -> u32 { count++; return count; }
fn digits(a: u32, b: u32) -> u32 { return a * 10u + b; }

@compute @workgroup_size(1)
fn main() {
    r[0] = digits(next(), next()); //= 12
    r[1] = count * 100u + next() * 10u + count; //= 233
    count = 1u;
    r[next()] += next(); //= 3
}
