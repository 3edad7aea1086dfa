//! Sorting host memory where it lies. The answer is unique, so it need not come from a kernel, and
//! a processor has nothing to gain from the lanes that the kernel ranks with.

use rayon::prelude::*;

use crate::array::{Number, Value};
use crate::{DynBuffer, Error, Result, Scalar};

/// Up to this many keys stay in a core's cache, and are left to one thread.
const CACHED: usize = 1 << 19;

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
    by_size!(keys, sort_keys; scalar, keys, values)
}

fn sort_keys<K: Bits>(scalar: Scalar, keys: &DynBuffer, values: &DynBuffer) -> Result<bool> {
    let order = Order::of(scalar);
    let sorted = keys.typed::<K>()?.with_host_mut(|keys| match values.is_empty() {
        true => radix_sort(order, keys, &mut vec![(); keys.len()]),
        false => by_size!(values, sort_pairs, K; order, keys, values),
    });
    Ok(sorted?.transpose()?.is_some())
}

fn sort_pairs<V: Bits, K: Bits>(order: Order, keys: &mut [K], values: &DynBuffer) -> Result<()> {
    let sorted = values.typed::<V>()?.with_host_mut(|values| radix_sort(order, keys, values))?;
    sorted.ok_or_else(|| Error::Internal("the keys can be borrowed, and the values not".into()))?
}

/// Turns bits into unsigned keys, as `digit_of` does in the kernel.
#[derive(Clone, Copy)]
struct Order {
    sign: u64,
    /// What is flipped in a key with a clear sign, and in one with a set sign.
    flips: [u64; 2],
    infinity: u64,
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
            flips: [flip, if scalar.is_float() { !0 } else { flip }],
            infinity: infinity.unwrap_or(!0),
        }
    }

    #[inline(always)]
    fn digit(self, bits: u64, shift: u32) -> usize {
        let flip = if bits & self.sign == 0 { self.flips[0] } else { self.flips[1] };
        let key = if bits & !self.sign > self.infinity { !0 } else { bits ^ flip };
        usize::from((key >> shift) as u8)
    }
}

fn spare<T: bytemuck::Zeroable>(len: usize) -> Result<Vec<T>> {
    bytemuck::try_zeroed_vec(len)
        .map_err(|()| Error::out_of_memory(len * size_of::<T>(), "the host has too little"))
}

fn radix_sort<K: Bits, V: bytemuck::Pod + Send + Sync>(
    order: Order,
    keys: &mut [K],
    values: &mut [V],
) -> Result<()> {
    let (mut spare_keys, mut spare_values) = (spare(keys.len())?, spare(values.len())?);
    let top = 8 * (size_of::<K>() as u32 - 1);
    sort_from(order, top, (keys, values), (&mut spare_keys, &mut spare_values), false);
    Ok(())
}

type Pairs<'a, K, V> = (&'a mut [K], &'a mut [V]);

/// Sorts `from` by the digits at `top` and below, leaving it in `to` if `crosses`.
///
/// Pieces too large for a core's cache are split by their highest digit, in parallel. The others
/// are sorted there, lowest digit first.
fn sort_from<'a, K: Bits, V: Copy + Send + Sync>(
    order: Order,
    top: u32,
    mut from: Pairs<'a, K, V>,
    mut to: Pairs<'a, K, V>,
    mut crosses: bool,
) {
    if top > 0 && from.0.len() > CACHED {
        let Some(sizes) = distribute(order, top, &from, &mut to) else {
            return sort_from(order, top - 8, from, to, crosses);
        };
        let pieces: Vec<_> =
            sizes.iter().map(|&size| (take(&mut to, size), take(&mut from, size))).collect();
        return pieces
            .into_par_iter()
            .for_each(|(from, to)| sort_from(order, top - 8, from, to, !crosses));
    }
    for shift in (0..=top).step_by(8) {
        if distribute(order, shift, &from, &mut to).is_some() {
            (from, to, crosses) = (to, from, !crosses);
        }
    }
    if crosses {
        to.0.copy_from_slice(from.0);
        to.1.copy_from_slice(from.1);
    }
}

fn take<'a, K, V>(pairs: &mut Pairs<'a, K, V>, len: usize) -> Pairs<'a, K, V> {
    (
        pairs.0.split_off_mut(..len).unwrap_or_default(),
        pairs.1.split_off_mut(..len).unwrap_or_default(),
    )
}

/// Moves pairs into the order of one digit and gives each digit's count, unless all have the same.
fn distribute<K: Bits, V: Copy + Send + Sync>(
    order: Order,
    shift: u32,
    from: &Pairs<K, V>,
    to: &mut Pairs<K, V>,
) -> Option<[usize; 256]> {
    let chunk = from.0.len().div_ceil(rayon::current_num_threads()).max(CACHED);
    let count = |keys: &[K]| {
        let mut counts = [0usize; 256];
        keys.iter().for_each(|&key| counts[order.digit(key.into(), shift)] += 1);
        counts
    };
    let counts: Vec<_> = from.0.par_chunks(chunk).map(count).collect();
    let sizes: [usize; 256] =
        std::array::from_fn(|digit| counts.iter().map(|counts| counts[digit]).sum());
    if sizes.contains(&from.0.len()) {
        return None;
    }
    // Each chunk gets its own slice of each digit's run.
    let mut slots: Vec<[_; 256]> =
        counts.iter().map(|_| std::array::from_fn(|_| Default::default())).collect();
    let mut rest = (&mut *to.0, &mut *to.1);
    for digit in 0..256 {
        for (slots, counts) in slots.iter_mut().zip(&counts) {
            let (keys, values) = take(&mut rest, counts[digit]);
            slots[digit] = (keys.iter_mut(), values.iter_mut());
        }
    }
    let chunks = from.0.par_chunks(chunk).zip(from.1.par_chunks(chunk));
    chunks.zip(&mut slots).for_each(|((keys, values), slots)| {
        for (&key, &value) in keys.iter().zip(values) {
            let (keys, values): &mut (std::slice::IterMut<K>, std::slice::IterMut<V>) =
                &mut slots[order.digit(key.into(), shift)];
            if let Some(slot) = keys.next() {
                *slot = key;
            }
            if size_of::<V>() > 0
                && let Some(slot) = values.next()
            {
                *slot = value;
            }
        }
    });
    Some(sizes)
}
