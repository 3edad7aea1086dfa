// One element type, as bits and as a value. `element.rs` fills in what starts with a dollar sign,
// and puts a prefix in place of the sign itself, so that a kernel can have several types.

$DIRECTIVE
// What a binding's array holds, and what a load from it gives.
alias $Stored = $STORED;
alias $Value = $VALUE;
// u64 for the 64-bit types, else u32.
alias $Bits = $BITS;

const $BIT_COUNT = $SIZEu * 8u;
const $SIGN_BIT = $HIGHEST;
const $ALL_BITS = $MASK;

// Bits above the type's own are ignored.
fn $from_bits(bits: $Bits) -> $Value { return $FROM; }

// An integer keeps its low bits, and a bf16 rounds to nearest even.
fn $to_bits(value: $Value) -> $Bits {
    $TO
}

// The same for a value that the type holds exactly.
fn $exact_bits(value: $Value) -> $Bits { return $EXACT; }

fn $quiet_nan() -> $Bits { let infinity = $INFINITY; return infinity | (infinity >> 1u); }
fn $is_nan(bits: $Bits) -> bool { return $IS_FLOAT && (bits & ~$SIGN_BIT) > $INFINITY; }

// An unsigned key in the order of the values. -0 is below +0, and NaNs are at both ends.
fn $to_key(bits: $Bits) -> $Bits {
    return bits ^ select($FLIP, $ALL_BITS, $IS_FLOAT && bits >= $SIGN_BIT);
}

fn $from_key(key: $Bits) -> $Bits {
    return key ^ select($FLIP, $ALL_BITS, $IS_FLOAT && key < $SIGN_BIT);
}
