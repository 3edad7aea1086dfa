//! Shrinks a failing program for as long as it fails in the same way.

use std::ops::Range;

/// The smallest variant of `source` found for which `fails` holds, in at most `attempts` calls.
pub fn reduce(source: &str, mut attempts: usize, fails: impl Fn(&str) -> bool) -> String {
    let mut best = source.to_owned();
    loop {
        let before = best.len();
        for edits in [removals, simplifications] {
            // Going backwards removes uses before their definitions.
            let mut limit = usize::MAX;
            'restart: loop {
                let mut candidates = edits(&best);
                candidates.retain(|(range, _)| range.end <= limit);
                candidates.sort_by_key(|(range, kept)| (!range.end, range.start, kept.len()));
                for (range, kept) in candidates {
                    let candidate = [&best[..range.start], &best[kept.clone()], &best[range.end..]];
                    let candidate = candidate.concat();
                    if attempts == 0 {
                        return best;
                    }
                    attempts -= 1;
                    if fails(&candidate) {
                        (best, limit) = (candidate, range.start + kept.len());
                        continue 'restart;
                    }
                }
                break;
            }
        }
        if best.len() == before {
            return best;
        }
    }
}

/// A range of the text, and the part of it to keep.
type Edit = (Range<usize>, Range<usize>);

/// Removing a line or a block, or keeping only a block's inside.
fn removals(source: &str) -> Vec<Edit> {
    let (mut edits, mut open, mut start) = (Vec::new(), Vec::<Range<usize>>::new(), 0);
    for line in source.split_inclusive('\n') {
        let range = start..start + line.len();
        start = range.end;
        match (line.trim().starts_with('}'), line.trim().ends_with('{')) {
            (false, true) => open.push(range),
            (true, false) => {
                let Some(first) = open.pop() else { continue };
                edits.push((first.start..range.end, 0..0));
                edits.push((first.start..range.end, first.end..range.start));
            }
            // Without a barrier, atomics could be read in an order that is open.
            _ if line.contains("Barrier") && source.contains("atomicLoad(&counts") => {}
            _ => edits.push((range, 0..0)),
        }
    }
    edits
}

/// Replacing a call or a bracketed operation by one of its operands.
fn simplifications(source: &str) -> Vec<Edit> {
    let (mut edits, mut open) = (Vec::new(), Vec::<(usize, Vec<usize>)>::new());
    for (at, byte) in source.bytes().enumerate() {
        match byte {
            b'(' | b'[' => open.push((at, vec![at])),
            b' ' => open.last_mut().into_iter().for_each(|(_, cuts)| cuts.push(at)),
            b')' | b']' => {
                let Some((start, mut cuts)) = open.pop() else { continue };
                let name = |it: char| it.is_alphanumeric() || "_<>".contains(it);
                let start = source[..start].trim_end_matches(name).len();
                // These two keep a NaN's bits out of integers.
                let guards = source[..start].ends_with(">(");
                if byte == b']' || guards && source[start..].starts_with(['m', 's']) {
                    continue;
                }
                cuts.push(at);
                for pair in cuts.windows(2) {
                    let operand = source[pair[0] + 1..pair[1]].trim_end_matches(',');
                    if operand.contains(char::is_alphanumeric) {
                        edits.push((start..at + 1, pair[0] + 1..pair[0] + 1 + operand.len()));
                    }
                }
            }
            _ => {}
        }
    }
    edits
}
