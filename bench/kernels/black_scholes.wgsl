// Maths-heavy: prices of European calls and puts.
struct Params { n: u32, rate: f32, volatility: f32 }
@group(0) @binding(0) var<uniform> params: Params;
@group(0) @binding(1) var<storage, read> spots: array<f32>;
@group(0) @binding(2) var<storage, read> strikes: array<f32>;
@group(0) @binding(3) var<storage, read> years: array<f32>;
@group(0) @binding(4) var<storage, read_write> prices: array<vec2f>;

// The normal distribution function, by Abramowitz and Stegun's formula 26.2.17.
fn normal(d: f32) -> f32 {
    let k = 1.0 / (1.0 + 0.2316419 * abs(d));
    let series = k * (0.31938153 + k * (-0.35656378 + k * (1.7814779 + k * (-1.8212559 + k * 1.3302745))));
    let tail = 0.3989423 * exp(-0.5 * d * d) * series;
    return select(tail, 1.0 - tail, d > 0.0);
}

@compute @workgroup_size(256)
fn main(@builtin(global_invocation_id) id: vec3u) {
    if id.x >= params.n { return; }
    let spot = spots[id.x];
    let strike = strikes[id.x];
    let t = years[id.x];
    let spread = params.volatility * sqrt(t);
    let d = (log(spot / strike) + (params.rate + 0.5 * params.volatility * params.volatility) * t) / spread;
    let discounted = strike * exp(-params.rate * t);
    let call = spot * normal(d) - discounted * normal(d - spread);
    prices[id.x] = vec2f(call, call + discounted - spot);
}
