// An exact sum between kernels: an integer count of 2^-150, as signed digits of 16 bits that have
// yet to be carried, and then a word of flags. `accumulator.rs` has the same flags.

const DIGITS = 19u;
const WORDS = DIGITS + 1u;

const SAW_CLEAR_SIGN = 1;
const SAW_INFINITY = 2;
const SAW_MINUS_INFINITY = 4;
const SAW_NAN = 8;

const INFINITY = 0x7f800000u;
const MINUS = 0x80000000u;
