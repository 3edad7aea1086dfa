alias Partial = Bits;

fn no_partial() -> Partial { return Partial(); }
fn lift(value: Value, position: u64) -> Partial { return rank_of(value); }
fn merged(a: Partial, b: Partial) -> Partial { return max(a, b); }

fn finished(rank: Partial, count: u64) -> Value {
    let bits = from_key(reversed_for_least(rank));
    return from_bits(select(bits, quiet_nan(), is_nan(bits)));
}
