//! Sorting host memory where it lies. The answer is unique, so it need not come from a kernel, and
//! a processor has nothing to gain from the lanes that the kernel ranks with.

use std::hint::select_unpredictable;
use std::slice::IterMut;

use rayon::prelude::*;

use crate::array::schedule::prefetch;
use crate::array::{Number, Value};
use crate::{DynBuffer, Error, Result, Scalar};

/// Up to this many keys stay in a core's cache, and are left to one thread.
const CACHED: usize = 1 << 19;

/// Up to this many keys, moving each into place is quicker than counting digits.
const INSERTED: usize = 64;

/// The unsigned integers that elements move as.
trait Bits: Number + Into<u64> {}
impl<T: Number + Into<u64>> Bits for T {}

/// Calls a generic function with the unsigned type of a buffer's elements first among its types.
macro_rules! by_size {
    ($buffer:expr, $function:ident $(, $types:ty)*; $($args:expr),*) => {
        match $buffer.element_size() {
            1 => $function::<u8 $(, $types)*>($($args),*),
            2 => $function::<u16 $(, $types)*>($($args),*),
            4 => $function::<u32 $(, $types)*>($($args),*),
            _ => $function::<u64 $(, $types)*>($($args),*),
        }
    };
}

/// Sorts the bits of keys of this type, with the values unless there are none. It gives `false`, and
/// does nothing, if the memory cannot be borrowed.
pub(super) fn sort(scalar: Scalar, keys: &DynBuffer, values: &DynBuffer) -> Result<bool> {
    by_size!(keys, sort_keys; Order::of(scalar), keys, values)
}

fn sort_keys<K: Bits>(order: Order, keys: &DynBuffer, values: &DynBuffer) -> Result<bool> {
    with_spare(keys, |keys: &mut [K], spare| {
        if !values.is_empty() {
            return by_size!(values, sort_pairs, K; order, keys, spare, values);
        }
        let nothing = || vec![(); keys.len()];
        let (mut values, mut spare_values) = (nothing(), nothing());
        sort_from(order, size_of::<K>(), (keys, &mut values), (spare, &mut spare_values), false);
        Ok(())
    })
}

fn sort_pairs<V: Bits, K: Bits>(
    order: Order,
    keys: &mut [K],
    spare_keys: &mut [K],
    values: &DynBuffer,
) -> Result<()> {
    let sorted = with_spare(values, |values: &mut [V], spare| {
        sort_from(order, size_of::<K>(), (keys, values), (spare_keys, spare), false);
        Ok(())
    })?;
    let refusal = || Error::Internal("the keys can be borrowed, and the values not".into());
    sorted.then_some(()).ok_or_else(refusal)
}

/// Lends a buffer's elements and as many more, and tells whether it could.
fn with_spare<T: Bits>(
    buffer: &DynBuffer,
    work: impl FnOnce(&mut [T], &mut [T]) -> Result<()>,
) -> Result<bool> {
    let done = buffer.typed::<T>()?.with_host_mut(|own| {
        buffer.device().zeros(own.len())?.with_host_mut(|spare| work(own, spare))?.transpose()
    })?;
    Ok(done.transpose()?.flatten().is_some())
}

/// Turns bits into unsigned keys, as `digit_of` does in the kernel.
#[derive(Clone, Copy)]
struct Order {
    sign: u64,
    /// What is flipped in a key with a clear sign, and in one with a set sign.
    flips: [u64; 2],
    infinity: u64,
}

/// Evaluates an expression with the quickest closure that gives the keys of an order.
macro_rules! with_key {
    ($order:expr, |$key:ident| $work:expr) => {
        if $order.flips[0] == $order.flips[1] {
            let $key = move |bits: K| Into::<u64>::into(bits) ^ $order.flips[0];
            $work
        } else {
            let $key = move |bits: K| $order.key(bits.into());
            $work
        }
    };
}

impl Order {
    fn of(scalar: Scalar) -> Self {
        let sign = 1 << (8 * scalar.size() - 1);
        let flip = if scalar.is_float() || scalar.is_signed() { sign } else { 0 };
        // The least bits that are not a finite number are those of infinity.
        let mut exponents = (1..8 * scalar.size()).map(|low| sign - (sign >> low));
        let infinity =
            exponents.find(|&bits| Value::from_bits(scalar, bits).to_f64().is_infinite());
        Self {
            sign,
            flips: [flip, if scalar.is_float() { sign | (sign - 1) } else { flip }],
            infinity: infinity.unwrap_or(!0),
        }
    }

    #[inline(always)]
    fn key(self, bits: u64) -> u64 {
        let flip = select_unpredictable(bits & self.sign == 0, self.flips[0], self.flips[1]);
        select_unpredictable(bits & !self.sign > self.infinity, self.flips[1], bits ^ flip)
    }

    /// The order among keys with this highest digit. They have one sign, and only the last has NaNs.
    fn within(self, digit: usize) -> Self {
        if digit == 255 { self } else { Self { flips: [self.flips[1 - digit / 128]; 2], ..self } }
    }
}

type Pairs<'a, K, V> = (&'a mut [K], &'a mut [V]);
type Counts = [usize; 256];
/// The places that are left for each digit.
type Slots<'a, K, V> = [(IterMut<'a, K>, IterMut<'a, V>); 256];

/// Sorts `from` by its lowest `digits`, leaving it in `to` if `crosses`.
///
/// Pieces too large for a core's cache are split by their highest digit, in parallel. The others
/// are sorted there, lowest digit first.
fn sort_from<'a, K: Bits, V: Copy + Send + Sync>(
    order: Order,
    digits: usize,
    mut from: Pairs<'a, K, V>,
    mut to: Pairs<'a, K, V>,
    mut crosses: bool,
) {
    let len = from.0.len();
    if len <= INSERTED {
        for end in 1..len {
            let key = order.key(from.0[end].into());
            let place = from.0[..end].partition_point(|&other| order.key(other.into()) <= key);
            from.0[place..=end].rotate_right(1);
            from.1[place..=end].rotate_right(1);
        }
    } else if len <= CACHED {
        let counts = &count_lowest(order, digits, from.0)[..digits];
        let lowest = lowest_telling(counts, len);
        for (digit, sizes) in counts.iter().enumerate().skip(lowest) {
            if !sizes.contains(&len) {
                let mut slots = std::array::from_fn(|_| Default::default());
                deal(std::slice::from_ref(sizes), std::slice::from_mut(&mut slots), &mut to);
                distribute(order, digit, (from.0, from.1), &mut slots);
                (from, to, crosses) = (to, from, !crosses);
            }
        }
        if lowest > 0 {
            sort_ties(order, lowest, (&mut *from.0, &mut *from.1), (&mut *to.0, &mut *to.1));
        }
    } else if digits > 0 {
        return split(order, digits - 1, from, to, crosses);
    }
    if crosses {
        to.0.copy_from_slice(from.0);
        to.1.copy_from_slice(from.1);
    }
}

/// How many low digits can be left out at first, since those above tell nearly all keys apart.
fn lowest_telling(counts: &[Counts], len: usize) -> usize {
    let mut tied = len as f64;
    let tells = |sizes: &Counts| {
        tied *= sizes.iter().map(|&size| (size as f64 / len as f64).powi(2)).sum::<f64>();
        tied < 1.0 / 16.0
    };
    counts.iter().rposition(tells).unwrap_or(0)
}

/// Sorts each run of keys that differ only in their lowest `digits`.
fn sort_ties<K: Bits, V: Copy + Send + Sync>(
    order: Order,
    digits: usize,
    pairs: Pairs<K, V>,
    spare: Pairs<K, V>,
) {
    let high = |bits: K| order.key(bits.into()) >> (8 * digits);
    let mut start = 0;
    while let Some(next) = pairs.0[start..].windows(2).position(|two| high(two[0]) == high(two[1]))
    {
        let (first, shared) = (start + next, high(pairs.0[start + next]));
        start = first + pairs.0[first..].iter().take_while(|&&bits| high(bits) == shared).count();
        let run = (&mut pairs.0[first..start], &mut pairs.1[first..start]);
        sort_from(
            order,
            digits,
            run,
            (&mut spare.0[first..start], &mut spare.1[first..start]),
            false,
        );
    }
}

/// [`sort_from`] for a large piece, whose highest digit is `top`.
fn split<'a, K: Bits, V: Copy + Send + Sync>(
    order: Order,
    top: usize,
    mut from: Pairs<'a, K, V>,
    mut to: Pairs<'a, K, V>,
    crosses: bool,
) {
    let chunk = from.0.len().div_ceil(4 * rayon::current_num_threads()).max(CACHED / 2);
    let counts: Vec<_> = from.0.par_chunks(chunk).map(|keys| count(order, top, keys)).collect();
    let sizes: Counts = std::array::from_fn(|digit| counts.iter().map(|of| of[digit]).sum());
    let narrowed = |digit| if top + 1 == size_of::<K>() { order.within(digit) } else { order };
    if let Some(digit) = sizes.iter().position(|&size| size == from.0.len()) {
        return sort_from(narrowed(digit), top, from, to, crosses);
    }
    let mut slots: Vec<_> =
        counts.iter().map(|_| std::array::from_fn(|_| Default::default())).collect();
    deal(&counts, &mut slots, &mut to);
    let chunks = from.0.par_chunks(chunk).zip(from.1.par_chunks(chunk));
    chunks.zip(slots).for_each(|(pairs, mut slots)| distribute(order, top, pairs, &mut slots));
    let pieces: Vec<_> =
        sizes.iter().map(|&size| (take(&mut to, size), take(&mut from, size))).collect();
    let pieces = pieces.into_par_iter().enumerate();
    pieces.for_each(|(digit, (from, to))| sort_from(narrowed(digit), top, from, to, !crosses));
}

fn take<'a, K, V>(pairs: &mut Pairs<'a, K, V>, len: usize) -> Pairs<'a, K, V> {
    (
        pairs.0.split_off_mut(..len).unwrap_or_default(),
        pairs.1.split_off_mut(..len).unwrap_or_default(),
    )
}

/// How often each value occurs in one digit.
fn count<K: Bits>(order: Order, digit: usize, keys: &[K]) -> Counts {
    let mut counts = [0; 256];
    with_key!(order, |key| for &bits in keys {
        counts[usize::from((key(bits) >> (8 * digit)) as u8)] += 1;
    });
    counts
}

/// The same for each of the lowest digits, in one pass.
fn count_lowest<K: Bits>(order: Order, digits: usize, keys: &[K]) -> [Counts; 8] {
    let mut counts = [[0; 256]; 8];
    with_key!(order, |key| for &bits in keys {
        let key = key(bits);
        for (digit, counts) in counts.iter_mut().enumerate().take(size_of::<K>()) {
            if digit < digits {
                counts[usize::from((key >> (8 * digit)) as u8)] += 1;
            }
        }
    });
    counts
}

/// Gives each chunk its own slice of each digit's run.
fn deal<'a, K, V>(counts: &[Counts], slots: &mut [Slots<'a, K, V>], to: &'a mut Pairs<K, V>) {
    let mut rest = (&mut *to.0, &mut *to.1);
    for digit in 0..256 {
        for (slots, counts) in slots.iter_mut().zip(counts) {
            let (keys, values) = take(&mut rest, counts[digit]);
            slots[digit] = (keys.iter_mut(), values.iter_mut());
        }
    }
}

/// Moves pairs into the order of one digit.
fn distribute<K: Bits, V: Copy>(
    order: Order,
    digit: usize,
    (keys, values): (&[K], &[V]),
    slots: &mut Slots<K, V>,
) {
    with_key!(order, |key| for (&bits, &value) in keys.iter().zip(values) {
        let (keys, values) = &mut slots[usize::from((key(bits) >> (8 * digit)) as u8)];
        append(keys, bits);
        if size_of::<V>() > 0 {
            append(values, value);
        }
    });
}

#[inline(always)]
fn append<T>(run: &mut IterMut<T>, item: T) {
    let Some(slot) = run.next() else { return };
    // A processor does not follow 256 streams by itself.
    prefetch(slot, 64);
    *slot = item;
}
