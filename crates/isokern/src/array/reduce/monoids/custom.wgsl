// The bits of a value, so that each step rounds or wraps to the element type.
alias Partial = Bits;

fn no_partial() -> Partial { return Bits(folding.identity); }
fn lift(value: Value, position: u64) -> Partial { return to_bits(value); }
fn merged(a: Partial, b: Partial) -> Partial { return to_bits(users_operator(from_bits(a), from_bits(b))); }
fn finished(partial: Partial, count: u64) -> Value { return from_bits(partial); }
