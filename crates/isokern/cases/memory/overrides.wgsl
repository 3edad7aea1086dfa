// Overrides set values, the workgroup's size and the length of workgroup arrays.
override SIZE: u32; //! override SIZE 4
@id(7) override SCALE = 1.0; //! override 7 0.5
override FLAG = false; //! override FLAG 1
override OFFSET = -3;
override DOUBLE = SIZE * 2u;
override ZERO = 0u;
@group(0) @binding(0) var<storage, read_write> r: array<f32>; //! out r f32: 2 1.5 1 0.5
var<workgroup> slots: array<f32, DOUBLE>;

@compute @workgroup_size(SIZE)
fn main(@builtin(local_invocation_index) i: u32) {
    slots[i + SIZE] = f32(i) * SCALE;
    workgroupBarrier();
    if FLAG { r[i] = slots[DOUBLE - 1u - i] - f32(OFFSET + 2) * SCALE; }
    if ZERO != 0u { r[i] = f32(64u / ZERO); }
}
