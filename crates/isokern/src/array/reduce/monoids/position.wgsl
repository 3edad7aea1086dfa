// A rank, and the first position that has it. If the lowest rank wins, all have it.
alias Partial = vec2<Half>;

fn no_partial() -> Partial { return Partial(); }
fn lift(value: Value, position: u64) -> Partial { return Partial(Half(rank_of(value)), Half(position)); }

fn merged(a: Partial, b: Partial) -> Partial {
    return select(a, b, (b.x > a.x) | ((b.x == a.x) & (b.y < a.y)));
}

fn finished(best: Partial, count: u64) -> u64 { return u64(best.y); }
