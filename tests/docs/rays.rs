// What the examples of docs/rays.md take as given.
let (positions, indices) = ([[0.0, 0.0, 0.0], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]], [[0, 1, 2]]);
let (corners, halves) = (positions, indices);
let (points, segments) = ([0.0, 1.0, 2.0, 3.0].map(|x| [x, 0.0, 0.0, 0.1]), [0]);
let source = "@group(0) @binding(0) var scene: Scene;
    @group(0) @binding(1) var<storage, read_write> hits: array<u32>;
    @compute @workgroup_size(1)
    fn main() { hits[0] = u32(any_hit(scene, new_ray(vec3(0.2, 0.2, 1.0), vec3(0.0, 0.0, -1.0)))); }";
let kernel = device.compile(&Helpers::new().link(Program::new("hits.wgsl", source)))?;
let (n, mut hits) = (1, device.zeros::<u32>(1)?);
