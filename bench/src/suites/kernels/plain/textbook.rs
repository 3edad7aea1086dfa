//! The kernels that every GPU textbook has.

use super::*;

pub fn saxpy(p: &Problem, y: &mut [f32]) {
    chunks!(y, CHUNK, |i, y| add_scaled(y, p.float(1), &p.floats(0)[i * CHUNK..]));
}

pub fn stencil(p: &Problem, next: &mut [f32]) {
    let (n, rate) = (p.size(), p.float(2));
    let row = |y: usize| &p.floats(0)[y * n..][..n];
    chunks!(next, n, |y, next| {
        let here = row(y);
        if y == 0 || y == n - 1 {
            return next.copy_from_slice(here);
        }
        (next[0], next[n - 1]) = (here[0], here[n - 1]);
        let around = here.array_windows().zip(&row(y - 1)[1..]).zip(&row(y + 1)[1..]);
        for (next, (([left, value, right], up), down)) in next[1..].iter_mut().zip(around) {
            *next = value + rate * (left + right + up + down - 4.0 * value);
        }
    });
}

pub fn matmul(p: &Problem, c: &mut [f32]) {
    let n = p.size();
    chunks!(c, n, |y, c| {
        c.fill(0.0);
        for (&a, b) in p.floats(0)[y * n..].iter().zip(p.floats(1).chunks(n)) {
            add_scaled(c, a, b);
        }
    });
}

pub fn nbody(p: &Problem, accelerations: &mut [[f32; 4]]) {
    let (bodies, softening) = (p.floats(0).as_chunks::<4>().0, p.float(1));
    chunks!(accelerations, 1, |i, acceleration| {
        let mut sum = [0.0; 4];
        for other in bodies {
            let d = [0, 1, 2].map(|axis| other[axis] - bodies[i][axis]);
            let r2 = d[0] * d[0] + d[1] * d[1] + d[2] * d[2] + softening;
            add_scaled(&mut sum, other[3] / (r2 * r2.sqrt()), &d);
        }
        acceleration[0] = sum;
    });
}

pub fn mandelbrot(p: &Problem, counts: &mut [f32]) {
    let (limit, step) = (p.params[1], p.float(2));
    chunks!(counts, p.size(), |row, counts| {
        for (column, result) in counts.iter_mut().enumerate() {
            let (cx, cy) = (column as f32 * step - 2.0, row as f32 * step - 1.25);
            let (mut x, mut y, mut count) = (0f32, 0f32, 0);
            while count < limit && x * x + y * y <= 4.0 {
                (x, y, count) = (x * x - y * y + cx, 2.0 * x * y + cy, count + 1);
            }
            *result = count as f32;
        }
    });
}

pub fn gather(p: &Problem, values: &mut [f32]) {
    let table = p.floats(0);
    chunks!(values, CHUNK, |i, values| {
        values
            .iter_mut()
            .zip(&p.inputs[1][i * CHUNK..])
            .for_each(|(value, &index)| *value = table[index as usize]);
    });
}

pub fn reduce(p: &Problem, sums: &mut [f32]) {
    chunks!(sums, 1, |i, result| result[0] = sum(&p.floats(0)[i * 2048..][..2048]));
}

pub fn histogram(p: &Problem, counts: &mut [u32]) {
    let count = |bytes: &[u8]| {
        let mut bins = [0; 256];
        bytes.iter().for_each(|&byte| bins[usize::from(byte)] += 1);
        bins
    };
    let parts = bytemuck::cast_slice(&p.inputs[0]).par_chunks(1 << 16).map(count);
    counts.copy_from_slice(&parts.reduce(|| [0; 256], |a, b| std::array::from_fn(|i| a[i] + b[i])));
}

pub fn transpose(p: &Problem, transposed: &mut [f32]) {
    const TILE: usize = 16;
    let (n, matrix) = (p.size(), p.floats(0));
    chunks!(transposed, n * TILE, |band, rows| {
        for start in (0..n).step_by(TILE) {
            let tile: [[f32; TILE]; TILE] =
                std::array::from_fn(|y| matrix[(start + y) * n + band * TILE..].as_chunks().0[0]);
            for (x, row) in rows.chunks_mut(n).take(TILE).enumerate() {
                row[start..][..TILE].copy_from_slice(&tile.map(|line| line[x]));
            }
        }
    });
}

pub fn scan(p: &Problem, sums: &mut [u32]) {
    chunks!(sums, 256, |i, sums| {
        let mut total = 0u32;
        for (sum, &value) in sums.iter_mut().zip(&p.inputs[0][i * 256..]) {
            total = total.wrapping_add(value);
            *sum = total;
        }
    });
}

pub fn chacha(p: &Problem, hashes: &mut [u32]) {
    #[inline(always)]
    fn quarter(s: &mut [[u32; LANES]; 16], places: [usize; 4]) {
        let [a, b, c, d] = s.get_disjoint_mut(places).expect("the places differ");
        for (((a, b), c), d) in a.iter_mut().zip(b).zip(c).zip(d) {
            for (first, second) in [(16, 12), (8, 7)] {
                *a = a.wrapping_add(*b);
                *d = (*d ^ *a).rotate_left(first);
                *c = c.wrapping_add(*d);
                *b = (*b ^ *c).rotate_left(second);
            }
        }
    }
    let key: [u32; 16] = p.inputs[0].as_chunks().0[0];
    chunks!(hashes, LANES, |chunk, hashes| {
        let mut s = key.map(|word| [word; LANES]);
        s[12] = std::array::from_fn(|lane| (chunk * LANES + lane) as u32);
        for round in 0..20 {
            for column in 0..4 {
                let at = |row: usize| 4 * row + (column + round % 2 * row) % 4;
                quarter(&mut s, [at(0), at(1), at(2), at(3)]);
            }
        }
        hashes.fill(0);
        for words in &s {
            hashes.iter_mut().zip(words).for_each(|(hash, word)| *hash ^= word);
        }
    });
}

pub fn black_scholes(p: &Problem, prices: &mut [[f32; 2]]) {
    let normal = |d: f32| {
        let k = 1.0 / (1.0 + 0.2316419 * d.abs());
        let series = k
            * (0.31938153 + k * (-0.35656378 + k * (1.7814779 + k * (-1.8212559 + k * 1.3302745))));
        let tail = 0.3989423 * (-0.5 * d * d).exp() * series;
        if d > 0.0 { 1.0 - tail } else { tail }
    };
    let (rate, volatility) = (p.float(1), p.float(2));
    chunks!(prices, CHUNK, |chunk, prices| {
        let [spots, strikes, years] = [0, 1, 2].map(|input| &p.floats(input)[chunk * CHUNK..]);
        for (((price, spot), strike), t) in prices.iter_mut().zip(spots).zip(strikes).zip(years) {
            let spread = volatility * t.sqrt();
            let d = ((spot / strike).ln() + (rate + 0.5 * volatility * volatility) * t) / spread;
            let discounted = strike * (-rate * t).exp();
            let call = spot * normal(d) - discounted * normal(d - spread);
            *price = [call, call + discounted - spot];
        }
    });
}

pub fn spmv(p: &Problem, y: &mut [f32]) {
    let (columns, values, x) = (&p.inputs[1], p.floats(2), p.floats(3));
    chunks!(y, CHUNK, |chunk, y| {
        for (y, &[start, end]) in y.iter_mut().zip(p.inputs[0][chunk * CHUNK..].array_windows()) {
            let row = start as usize..end as usize;
            *y = values[row.clone()]
                .iter()
                .zip(&columns[row])
                .fold(0.0, |sum, (v, &c)| sum + v * x[c as usize]);
        }
    });
}

pub fn convolve(p: &Problem, filtered: &mut [f32]) {
    let n = p.size();
    chunks!(filtered, n, |y, sums| {
        sums.fill(0.0);
        for (dy, weights) in p.floats(1).chunks(7).enumerate() {
            let row = &p.floats(0)[(y + dy).saturating_sub(3).min(n - 1) * n..][..n];
            let padded = [&[row[0]; 3], row, &[row[n - 1]; 3]].concat();
            for (dx, &weight) in weights.iter().enumerate() {
                add_scaled(sums, weight, &padded[dx..]);
            }
        }
    });
}

pub fn softmax(p: &Problem, odds: &mut [f32]) {
    chunks!(odds, p.size(), |row, odds| {
        let logits = &p.floats(0)[row * odds.len()..][..odds.len()];
        let top = logits.iter().copied().fold(f32::MIN, f32::max);
        odds.iter_mut().zip(logits).for_each(|(odd, logit)| *odd = (logit - top).exp());
        let scale = 1.0 / sum(odds);
        odds.iter_mut().for_each(|odd| *odd *= scale);
    });
}
