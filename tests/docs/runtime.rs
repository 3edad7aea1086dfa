// What the examples of docs/runtime.md take as given.
let (xs, ys, input, mut output) = ([1.0f32; 4], [2.0f32; 4], [3.0f32; 4], [0.0f32; 4]);
let kernel = device.kernel(include_str!("copy.wgsl"), "main")?;
let forces = device.kernel(include_str!("forces.wgsl"), "main")?;
let advance = device.kernel(include_str!("advance.wgsl"), "main")?;
let (mut bodies, mut pull) = (device.upload(&xs)?, device.zeros::<f32>(4)?);
let (grid, source) = (Grid::threads(4), "");
