enable wgpu_f64;

// A sum, and the sum of its rounding errors.
alias Partial = vec2<f64>;

fn no_partial() -> Partial { return Partial(from_bits(SIGN_BIT), 0.0); }
fn lift(value: f64, position: u64) -> Partial { return Partial(value, 0.0); }

// Knuth's two-sum.
fn merged(a: Partial, b: Partial) -> Partial {
    let sum = a.x + b.x;
    let from_b = sum - a.x;
    return Partial(sum, a.y + b.y + ((a.x - (sum - from_b)) + (b.x - from_b)));
}

fn finished(partial: Partial, count: u64) -> f64 {
    // The error is NaN or infinite where the sum is, and adding a zero could turn -0 into +0.
    let corrects = partial.y != 0.0 && partial.y - partial.y == 0.0;
    let sum = select(partial.x, partial.x + partial.y, corrects);
    if !IS_MEAN { return select(sum, 0.0, count == 0); }
    return sum / f64(count);
}
