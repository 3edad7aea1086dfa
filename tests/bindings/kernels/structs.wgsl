// The examples of the WGSL specification's "Structure Member Layout".
struct A { u: f32, v: f32, w: vec2f, @size(16) x: f32 }
struct B { a: vec2f, b: vec3f, c: f32, d: f32, @align(16) e: A, f: vec3f, g: array<A, 3>, h: i32 }
