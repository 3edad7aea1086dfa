// What the examples of docs/arrays.md take as given.
let (xs, ws, host_slice, rows, columns) = (vec![0.5f32; 6], vec![2.0f32; 6], [1.0f32; 3], 2, 3);
let shard = device.upload(&xs)?;
const LOGISTIC: &str = "fn logistic(x: f32) -> f32 { return 1.0 / (1.0 + exp(-x)); }";
