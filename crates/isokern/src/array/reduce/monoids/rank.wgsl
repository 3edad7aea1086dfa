// Ranks, of which the highest wins and NaN has the lowest. Being bits, they keep subnormals apart.

fn reversed_for_least(key: Bits) -> Bits { return select(key ^ ALL_BITS, key, GREATEST); }

fn rank_of(value: Value) -> Bits {
    let bits = exact_bits(value);
    return select(reversed_for_least(to_key(bits)), Bits(), is_nan(bits));
}
