// What the examples of docs/caching.md take as given.
let source = "struct Params { radius: u32 }
    @group(0) @binding(0) var<uniform> params: Params;
    @group(0) @binding(1) var<storage> image: array<u32>;
    @group(0) @binding(2) var<storage, read_write> result: u32;
    @compute @workgroup_size(1) fn main() { result = image[params.radius]; }";
let (kernel, image) = (device.kernel(source, "main")?, device.zeros::<u32>(4)?);
