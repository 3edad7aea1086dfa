//! Vector clocks that share their structure, so that a chain of a million workgroups, each of
//! which has seen all those before it, costs a logarithm each.

use std::rc::Rc;

/// A map from keys to times, as a persistent Patricia trie.
#[derive(Clone, Default)]
pub struct Clock(Option<Rc<Node>>);

struct Node {
    /// One of the keys below; all agree with it above their lowest `free` bits.
    key: u64,
    free: u32,
    content: Content,
}

enum Content {
    Time(u64),
    Halves([Rc<Node>; 2]),
}

impl Node {
    /// The half in which a key would lie.
    fn side(&self, key: u64) -> usize {
        (key >> (self.free - 1) & 1) as usize
    }
}

impl Clock {
    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// The time for a key, or zero.
    pub fn get(&self, key: u64) -> u64 {
        let Some(mut node) = self.0.as_deref() else { return 0 };
        loop {
            match &node.content {
                Content::Time(time) => return if node.key == key { *time } else { 0 },
                Content::Halves(halves) => node = &halves[node.side(key)],
            }
        }
    }

    /// Raises one key's time to at least this.
    pub fn raise(&mut self, key: u64, time: u64) {
        self.join(&Self(Some(Rc::new(Node { key, free: 0, content: Content::Time(time) }))));
    }

    /// Raises every key's time to at least the other clock's.
    pub fn join(&mut self, other: &Self) {
        if let Some(other) = &other.0 {
            self.0 = Some(self.0.as_ref().map_or_else(|| other.clone(), |own| merge(own, other)));
        }
    }
}

/// Returns one of its arguments wherever it can, which keeps later merges short.
fn merge(a: &Rc<Node>, b: &Rc<Node>) -> Rc<Node> {
    if Rc::ptr_eq(a, b) {
        return a.clone();
    }
    let (a, b) = if a.free >= b.free { (a, b) } else { (b, a) };
    let differing = u64::BITS - (a.key ^ b.key).leading_zeros();
    let branch =
        |free, halves| Rc::new(Node { key: a.key, free, content: Content::Halves(halves) });
    if differing > a.free {
        let ordered = if a.key < b.key { [a, b] } else { [b, a] };
        return branch(differing, ordered.map(Rc::clone));
    }
    let halves = match (&a.content, &b.content) {
        (Content::Time(x), Content::Time(y)) if y > x => return b.clone(),
        (Content::Time(_), _) => return a.clone(),
        (Content::Halves(x), Content::Halves(y)) if a.free == b.free => {
            [merge(&x[0], &y[0]), merge(&x[1], &y[1])]
        }
        (Content::Halves(x), _) => {
            let (mut halves, side) = (x.clone(), a.side(b.key));
            halves[side] = merge(&x[side], b);
            halves
        }
    };
    let unchanged = |node: &&Rc<Node>| {
        matches!(&node.content, Content::Halves(old)
            if Rc::ptr_eq(&old[0], &halves[0]) && Rc::ptr_eq(&old[1], &halves[1]))
    };
    [a, b].into_iter().find(unchanged).cloned().unwrap_or_else(|| branch(a.free, halves))
}

#[cfg(test)]
mod tests {
    use super::Clock;

    #[test]
    fn agrees_with_plain_vectors() {
        let mut clocks = vec![(Clock::default(), [0u64; 64]); 7];
        let key = |index: usize| (index as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 19;
        let mut state = 1u64;
        for _ in 0..2000 {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1);
            let [to, from, index, time] = [24, 32, 40, 48].map(|shift| (state >> shift) as usize);
            let (other, others) = clocks[from % 7].clone();
            let (clock, plain) = &mut clocks[to % 7];
            if state >> 23 & 1 == 0 {
                clock.raise(key(index % 64), time as u64);
                plain[index % 64] = plain[index % 64].max(time as u64);
            } else {
                clock.join(&other);
                *plain = std::array::from_fn(|index| plain[index].max(others[index]));
            }
            assert_eq!(std::array::from_fn(|index| clock.get(key(index))), *plain);
        }
    }
}
