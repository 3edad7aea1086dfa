//! The kernels in the styles of real projects.

use std::array::from_fn;

use super::*;

pub fn attention(p: &Problem, outputs: &mut [[f32; 32]]) {
    let (length, scale) = (p.size(), p.float(1));
    let [queries, keys, values] = [0, 1, 2].map(|input| p.floats(input).as_chunks::<32>().0);
    chunks!(outputs, 1, |i, output| {
        let head = i - i % length..i - i % length + length;
        let mut scores = vec![0.0; length];
        for (score, key) in scores.iter_mut().zip(&keys[head.clone()]) {
            *score = scale * sum(&from_fn::<_, 32, _>(|d| queries[i][d] * key[d]));
        }
        let top = scores.iter().copied().fold(f32::MIN, f32::max);
        scores.iter_mut().for_each(|score| *score = (*score - top).exp());
        let mut mixed = [0.0; 32];
        for (&weight, value) in scores.iter().zip(&values[head]) {
            add_scaled(&mut mixed, weight, value);
        }
        let total = sum(&scores);
        output[0] = mixed.map(|part| part / total);
    });
}

pub fn fft(p: &Problem, spectra: &mut [[f32; 2]]) {
    let [signals, twiddles] = [0, 1].map(|input| p.floats(input).as_chunks::<2>().0);
    chunks!(spectra, 512, |i, points| {
        points.copy_from_slice(&signals[i * 512..][..512]);
        for span in (0..9).map(|pass| 1 << pass) {
            let before: [[f32; 2]; 512] = points.as_chunks().0[0];
            let halves = before[..256].chunks(span).zip(before[256..].chunks(span));
            for (points, (lows, highs)) in points.chunks_mut(2 * span).zip(halves) {
                for (k, (low, high)) in lows.iter().zip(highs).enumerate() {
                    let w = twiddles[k * (256 / span)];
                    let turned = [high[0] * w[0] - high[1] * w[1], high[0] * w[1] + high[1] * w[0]];
                    points[k] = [low[0] + turned[0], low[1] + turned[1]];
                    points[k + span] = [low[0] - turned[0], low[1] - turned[1]];
                }
            }
        }
    });
}

pub fn splat(p: &Problem, masses: &mut [u32]) {
    let (particles, side) = (p.floats(0).as_chunks::<4>().0, p.params[1]);
    let spread = |particles: &[[f32; 4]]| {
        let mut grid = vec![0; masses.len()];
        for particle in particles {
            let [x, y, z] = [0, 1, 2].map(|axis| {
                let (corner, f) = (particle[axis] as u32, particle[axis].fract());
                let weights =
                    [0.5 * (1.0 - f) * (1.0 - f), 0.75 - (f - 0.5) * (f - 0.5), 0.5 * f * f];
                [0, 1, 2].map(|i| ((corner + i) % side, weights[i as usize]))
            });
            for (z, along_z) in z {
                for (y, along_y) in y {
                    for (x, along_x) in x {
                        let share = along_x * along_y * along_z * particle[3];
                        grid[((z * side + y) * side + x) as usize] += (share * 65536.0) as u32;
                    }
                }
            }
        }
        grid
    };
    let part = particles.len().div_ceil(rayon::current_num_threads());
    let grids: Vec<_> = particles.par_chunks(part).map(spread).collect();
    for grid in grids {
        masses.iter_mut().zip(grid).for_each(|(mass, more)| *mass = mass.wrapping_add(more));
    }
}

pub fn median(p: &Problem, filtered: &mut [f32]) {
    let n = p.size();
    chunks!(filtered, n, |y, medians| {
        let rows: [Vec<f32>; 5] = from_fn(|dy| {
            let row = &p.floats(0)[(y + dy).saturating_sub(2).min(n - 1) * n..][..n];
            [&[row[0]; 2], row, &[row[n - 1]; 2]].concat()
        });
        for (x, medians) in medians.as_chunks_mut::<LANES>().0.iter_mut().enumerate() {
            let mut window = [[0.0; LANES]; 25];
            for (i, taps) in window.iter_mut().enumerate() {
                taps.copy_from_slice(&rows[i / 5][x * LANES + i % 5..][..LANES]);
            }
            for i in 0..13 {
                let mut least = window[i];
                for others in &mut window[i + 1..] {
                    for (a, b) in least.iter_mut().zip(others) {
                        (*a, *b) = (if *a < *b { *a } else { *b }, if *a > *b { *a } else { *b });
                    }
                }
                window[i] = least;
            }
            *medians = window[12];
        }
    });
}

pub fn sha256(p: &Problem, digests: &mut [[u32; 8]]) {
    let (table, blocks) = (&p.inputs[0][..72], p.inputs[1].as_chunks::<16>().0);
    let mix = |x: u32, [a, b]: [u32; 2]| x.rotate_right(a) ^ x.rotate_right(b);
    chunks!(digests, LANES, |chunk, digests| {
        let mut w = [[0u32; LANES]; 64];
        for (lane, block) in blocks[chunk * LANES..][..LANES].iter().enumerate() {
            (0..16).for_each(|i| w[i][lane] = block[i]);
        }
        for i in 16..64 {
            let (earlier, [next, ..]) = w.split_at_mut(i) else { continue };
            for (lane, next) in next.iter_mut().enumerate() {
                let (a, b) = (earlier[i - 15][lane], earlier[i - 2][lane]);
                let mixed = (mix(a, [7, 18]) ^ a >> 3).wrapping_add(mix(b, [17, 19]) ^ b >> 10);
                *next =
                    mixed.wrapping_add(earlier[i - 16][lane]).wrapping_add(earlier[i - 7][lane]);
            }
        }
        let mut s: [[u32; LANES]; 8] = from_fn(|i| [table[64 + i]; LANES]);
        for (&constant, words) in table.iter().zip(&w) {
            for (lane, &word) in words.iter().enumerate() {
                let [a, b, c, d] = [s[0][lane], s[1][lane], s[2][lane], s[3][lane]];
                let [e, f, g, h] = [s[4][lane], s[5][lane], s[6][lane], s[7][lane]];
                let t = (mix(e, [6, 11]) ^ e.rotate_right(25)).wrapping_add(e & f ^ !e & g);
                let t = t.wrapping_add(h).wrapping_add(constant).wrapping_add(word);
                let u = (mix(a, [2, 13]) ^ a.rotate_right(22)).wrapping_add(a & b ^ a & c ^ b & c);
                let next = [t.wrapping_add(u), a, b, c, d.wrapping_add(t), e, f, g];
                s.iter_mut().zip(next).for_each(|(words, word)| words[lane] = word);
            }
        }
        for (lane, digest) in digests.iter_mut().enumerate() {
            *digest = from_fn(|i| s[i][lane].wrapping_add(table[64 + i]));
        }
    });
}

pub fn kmeans(p: &Problem, labels: &mut [u32]) {
    let (n, dimensions) = (p.size(), p.params[1] as usize);
    chunks!(labels, LANES, |batch, labels| {
        let mut nearest = [3e38; LANES];
        for (label, centre) in (0..).zip(p.floats(1).chunks(dimensions)) {
            let mut distances = [0f32; LANES];
            for (d, middle) in centre.iter().enumerate() {
                let points = &p.floats(0)[d * n + batch * LANES..][..LANES];
                distances
                    .iter_mut()
                    .zip(points)
                    .for_each(|(sum, x)| *sum += (x - middle) * (x - middle));
            }
            for ((best, nearest), distance) in labels.iter_mut().zip(&mut nearest).zip(distances) {
                (*best, *nearest) =
                    if distance < *nearest { (label, distance) } else { (*best, *nearest) };
            }
        }
    });
}

pub fn boltzmann(p: &Problem, after: &mut [f32]) {
    const WAYS: [[isize; 2]; 9] =
        [[0, 0], [1, 0], [0, 1], [-1, 0], [0, -1], [1, 1], [-1, 1], [-1, -1], [1, -1]];
    const NINTHS: [f32; 9] = [4.0, 1.0, 1.0, 1.0, 1.0, 0.25, 0.25, 0.25, 0.25];
    let (n, rate) = (p.size(), p.float(1));
    let back = |at: usize, step: isize| (at + n).wrapping_add_signed(-step) % n;
    let mut planes: Vec<_> = after.chunks_mut(n * n).map(|plane| plane.chunks_mut(n)).collect();
    let mut rows: Vec<[&mut [f32]; 9]> =
        (0..n).map(|_| from_fn(|way| planes[way].next().expect("a plane has n rows"))).collect();
    chunks!(rows, 1, |y, rows| {
        let [mut density, mut ux, mut uy] = from_fn(|_| vec![0f32; n]);
        for (way, (f, [dx, dy])) in rows[0].iter_mut().zip(WAYS).enumerate() {
            let (left, right) =
                p.floats(0)[(way * n + back(y, dy)) * n..][..n].split_at(back(0, dx));
            f[..right.len()].copy_from_slice(right);
            f[right.len()..].copy_from_slice(left);
            add_scaled(&mut density, 1.0, f);
            add_scaled(&mut ux, dx as f32, f);
            add_scaled(&mut uy, dy as f32, f);
        }
        for u in [&mut ux, &mut uy] {
            u.iter_mut().zip(&density).for_each(|(u, density)| *u *= 1.0 / density);
        }
        for ((f, [dx, dy]), ninths) in rows[0].iter_mut().zip(WAYS).zip(NINTHS) {
            for (((f, density), ux), uy) in f.iter_mut().zip(&density).zip(&ux).zip(&uy) {
                let along = 3.0 * (ux * dx as f32 + uy * dy as f32);
                let shape = 1.0 + along + 0.5 * along * along - 1.5 * (ux * ux + uy * uy);
                *f += rate * (ninths * 0.11111111 * density * shape - *f);
            }
        }
    });
}

pub fn quantised(p: &Problem, y: &mut [f32]) {
    let blocks = bytemuck::cast_slice::<_, [u8; 16]>(&p.inputs[0]);
    // The vector, in the order of a block's low halves and then its high halves.
    let order = |x: &[f32; 32]| [0, 4].map(|half| from_fn(|i| x[i / 4 * 8 + half + i % 4]));
    let x: Vec<[[f32; 16]; 2]> = p.floats(2).as_chunks().0.iter().map(order).collect();
    chunks!(y, 1, |row, y| {
        let (first, mut sums) = (row * x.len(), [0.0; 16]);
        for ((block, &scale), [low, high]) in
            blocks[first..].iter().zip(&p.floats(1)[first..]).zip(&x)
        {
            let weight = |bits: u8| f32::from(bits) - 8.0;
            let terms: [f32; 16] =
                from_fn(|i| weight(block[i] & 15) * low[i] + weight(block[i] >> 4) * high[i]);
            add_scaled(&mut sums, scale, &terms);
        }
        y[0] = sum(&sums);
    });
}

pub fn search(p: &Problem, ranks: &mut [u32]) {
    chunks!(ranks, CHUNK, |chunk, ranks| {
        for (rank, key) in ranks.iter_mut().zip(&p.inputs[1][chunk * CHUNK..]) {
            *rank = p.inputs[0].partition_point(|element| element < key) as u32;
        }
    });
}

pub fn march(p: &Problem, image: &mut [f32]) {
    #[inline(always)]
    fn length(x: f32, y: f32, z: f32) -> f32 {
        (x * x + y * y + z * z).sqrt()
    }
    #[inline(always)]
    fn field(x: f32, y: f32, z: f32) -> f32 {
        let ball = length(x - x.floor() - 0.5, y - 0.25, z - z.floor() - 0.5) - 0.3;
        let blend = (0.2 - (ball - y).abs()).max(0.0);
        ball.min(y) - blend * blend * 1.25
    }
    let step = p.float(1);
    chunks!(image, p.size(), |row, shades| {
        for (column, shade) in shades.iter_mut().enumerate() {
            let (vx, vy) = (column as f32 * step - 0.5, 0.1 - row as f32 * step);
            let (dz, mut t) = (1.0 / length(vx, vy, 1.0), 0.0);
            *shade = 1.0;
            for _ in 0..96 {
                let (x, y, z) = (0.2 + vx * dz * t, 2.0 + vy * dz * t, dz * t);
                let gap = field(x, y, z);
                if gap < 0.001 {
                    *shade = (field(x + 0.05, y + 0.08, z - 0.03) - gap) * 10.0;
                }
                t += gap;
                if gap < 0.001 || t >= 30.0 {
                    break;
                }
            }
        }
    });
}
