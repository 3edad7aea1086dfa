//! The known-answer test by which Metal earns the promise of equal bits.
//!
//! The system's compiler changes with the system, and Metal's specification allows rounding towards
//! zero, so each device is asked when it opens.

use half::f16;

use super::Metal;
use crate::Result;
use crate::backend::builtin::probe;

const SOURCE: &str = "
    enable f16;
    @group(0) @binding(0) var<storage> inputs: array<vec4f>;
    @group(0) @binding(1) var<storage, read_write> outputs: array<array<f32, 8>>;
    @compute @workgroup_size(64)
    fn probe(@builtin(global_invocation_id) id: vec3u) {
        let v = inputs[id.x];
        outputs[id.x] = array(
            v.x * v.y + v.z, fma(v.x, v.w, v.z), (v.x + v.w) - v.x, v.x / v.y, sqrt(abs(v.x)),
            f32(f16(v.x)), f32(f16(v.x) * f16(v.y)), f32(bitcast<u32>(v.x)));
    }";

type Answer = fn([f32; 4]) -> f32;

/// The kernel's outputs, in order.
const ANSWERS: [(&str, Answer); 8] = [
    ("x * y + z", |[x, y, z, _]| x * y + z),
    ("fma(x, w, z)", |[x, _, z, w]| x.mul_add(w, z)),
    ("(x + w) - x", |[x, _, _, w]| (x + w) - x),
    ("x / y", |[x, y, ..]| x / y),
    ("sqrt(abs(x))", |[x, ..]| x.abs().sqrt()),
    ("f16(x)", |[x, ..]| f16::from_f32(x).to_f32()),
    ("f16(x) * f16(y)", |[x, y, ..]| (f16::from_f32(x) * f16::from_f32(y)).to_f32()),
    ("f32(bitcast<u32>(x))", |[x, ..]| x.to_bits() as f32),
];

const CASES: u32 = 1024;

/// The first result that is not IEEE 754's, if there is one.
pub(super) fn disagreement(metal: &Metal) -> Result<Option<String>> {
    // Either sign, any digits, and sizes from 2^-3 to 2^5.
    let number = |n: u32| {
        let random = xxhash_rust::xxh3::xxh3_64(&n.to_le_bytes()) as u32;
        (random & 0x83ff_ffff) + (124 << 23)
    };
    let inputs: Vec<_> = (0..CASES).map(|i| [0, 1, 2, 3].map(|j| number(4 * i + j))).collect();
    let outputs = probe::<{ ANSWERS.len() }>(metal, SOURCE, &inputs)?;
    Ok(inputs.into_iter().zip(outputs).find_map(|(input, output)| {
        let input = input.map(f32::from_bits);
        ANSWERS.iter().zip(output.map(f32::from_bits)).find_map(|((formula, answer), found)| {
            let right = answer(input);
            (found.to_bits() != right.to_bits())
                .then(|| format!("{formula} is {found}, not {right}, for [x, y, z, w] = {input:?}"))
        })
    }))
}
