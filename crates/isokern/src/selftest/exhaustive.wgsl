// Sweeps a maths function over f32 bit patterns. The host links in
// `subject(x, y)`, the function; `partner(input)`, its second argument if it has one; and
// `error(x, y, result)`, in ulps.

struct Sweep { first: u32, threads: u32, steps: u32, stride: u32 }

// `normal_digest` leaves out what flushing subnormals would change.
struct Tally { digest: u32, normal_digest: u32, worst_error: f32, worst_input: u32 }

@group(0) @binding(0) var<uniform> sweep: Sweep;
@group(0) @binding(1) var<storage, read_write> tallies: array<Tally>;

const SIGN = 0x80000000u;
const LEAST_NORMAL_BITS = 0x00800000u;
const INFINITY_BITS = 0x7f800000u;

// One to one, so a single changed result always changes a digest.
fn scramble(word: u32) -> u32 {
    let mixed = (word ^ (word >> 16u)) * 0x9e3779b1u;
    return mixed ^ (mixed >> 15u);
}

fn is_subnormal(x: f32) -> bool { return (bitcast<u32>(x) & ~SIGN) - 1u < LEAST_NORMAL_BITS - 1u; }

fn no_partner(input: u32) -> f32 { return 0.0; }

// Exponents that take the power from underflow to overflow; some whole, and some anything at all.
fn pow_partner(input: u32) -> f32 {
    let random = scramble(scramble(input));
    let rough_log2 = f32(i32(input & ~SIGN) - 0x3f800000) + 0.5;
    let y = f32(i32(random)) * 0.625 / rough_log2;
    let kind = random & 7u;
    return select(select(y, trunc(y), kind <= 2u), bitcast<f32>(random), kind == 0u);
}

// Mostly within a factor of 256 of the first argument.
fn atan2_partner(input: u32) -> f32 {
    let random = scramble(scramble(input));
    return bitcast<f32>(select(input ^ (random & 0x83ffffffu), random, (random & 7u) == 0u));
}

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
    var tally = tallies[id.x];
    for (var step = 0u; step < sweep.steps; step++) {
        let input = (sweep.first + step * sweep.threads + id.x) * sweep.stride;
        let x = bitcast<f32>(input);
        let y = partner(input);
        let result = subject(x, y);

        let magnitude = bitcast<u32>(result) & ~SIGN;
        let canonical = select(bitcast<u32>(result), 0x7fc00000u, magnitude > INFINITY_BITS);
        let hash = scramble(canonical + scramble(input));
        tally.digest += hash;
        let normal = (magnitude > LEAST_NORMAL_BITS) & !is_subnormal(x) & !is_subnormal(y);
        tally.normal_digest += select(0u, hash, normal);

        let ulps = error(x, y, result);
        tally.worst_input = select(tally.worst_input, input, ulps > tally.worst_error);
        tally.worst_error = select(tally.worst_error, ulps, ulps > tally.worst_error);
    }
    tallies[id.x] = tally;
}
