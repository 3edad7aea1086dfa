alias Partial = Value;

fn no_partial() -> Partial { return Partial(); }
fn lift(value: Value, position: u64) -> Partial { return value; }
fn merged(a: Partial, b: Partial) -> Partial { return a + b; }

fn finished(sum: Partial, count: u64) -> Total {
    if IS_MEAN { return Total(sum) / Total(count); }
    return Total(sum);
}
