//! Random expressions.
//!
//! No operation has only literals as operands, since WGSL makes errors of many of those; variables
//! that hold literals exercise constant folding instead. A NaN's bits never reach an integer.

use super::generate::{Generator, Home, Place, U32, matrix, vector};
use super::inputs::interesting;
use crate::compiler::ir::Type;
use crate::{Layout, Scalar};

// Templates for `Generator::fill`, by what they apply to.
const NUMBERS: &str = "($a + $b)|($b + $a)|($a - $b)|($b - $a)|($a * $b)|($a * $s)|($a / $d)|($a / $d)|\
    ($b / $a)|min($a, $b)|max($a, $b)|clamp($a, $b, $a)|abs($a)|select($b, $a, $c)|\
    select($a, $b, $k)|$T($x)|$T($x)|$T($c)|(($a * $b) + $a)";
const SIGNED: &str = "(-$a)|sign($a)";
const INTEGERS: &str = "($a % $d)|($b % $a)|($a & $b)|($a ¦ $b)|($a ^ $b)|(~$a)|($a << $n)|\
    ($a >> $n)|($a + $b)";
const WORDS: &str = "countOneBits($a)|countLeadingZeros($a)|countTrailingZeros($a)|\
    firstLeadingBit($a)|firstTrailingBit($a)|reverseBits($a)|extractBits($a, $u, $u)|\
    extractBits($a, 3u, 9u)|insertBits($a, $b, $u, $u)";
const FLOATS: &str = "fma($a, $b, $b)|sqrt(abs($a))|floor($a)|ceil($a)|trunc($a)|round($a)|\
    fract($a)|($a % $d)|step($a, $b)|mix($a, $b, $a)|saturate($a)|($a + $b)|($a * $b)";
const MATHS: &str = "exp($a)|exp2($a)|log($a)|log2($a)|sin($a)|cos($a)|tanh($a)|atan($a)|\
    pow($a, $b)|atan2($a, $b)|inverseSqrt($a)|ldexp($a, $i)|quantizeToF16($a)|\
    smoothstep($b, $a, $a)|modf($a).fract|frexp($a).fract";
const BOOLEANS: &str = "($x < $y)|($y < $x)|($x <= $y)|($x > $y)|($x >= $y)|($x == $y)|\
    ($x != $y)|(!$a)|($a & $a)|($a ¦ $a)|($a != $a)|$T($x)|select($a, $b, $c)";
const CONDITIONS: &str = "($a && $a)|($a ¦¦ $a)|all($v)|any($v)|(($u & 1u) == 0u)|(($u % 3u) != 0u)|\
    (lid < ($u % 64u))|(id < params.m1)";
const UNSIGNED_WORD: &str = "dot4U8Packed($a, $b)|mulHigh($a, $b)|pack4xU8(vec4($a, $b, $a, $b))|\
    unpack4xU8($a).y|bitcast<u32>(dot4I8Packed($a, $b))";
const SUBGROUP_NUMBERS: &str = "subgroupAdd($a)|subgroupMin($a)|subgroupMax($a)|subgroupMul($a)|\
    subgroupInclusiveAdd($a)|subgroupExclusiveAdd($a)|subgroupBroadcastFirst($a)|\
    subgroupBroadcast($a, 3u)|subgroupShuffle($a, $u % 32u)|subgroupShuffleXor($a, 5u)|\
    subgroupShuffleUp($a, 1u)|subgroupShuffleDown($a, 2u)|quadSwapX($a)|quadBroadcast($a, 1u)";
const SUBGROUP_INTEGERS: &str = "subgroupAnd($a)|subgroupOr($a)|subgroupXor($a)";
/// What range and stride analysis can follow, with `$m` a modest constant and `$e` any.
const AFFINE: &str = "($r + $m)|($r - $m)|($r + $e)|($e - $r)|($r * $m)|($r * $e)|($r + $r)|\
    ($r - $r)|($r * $r)|($r / $m)|($r % $m)|($r >> 1u)|($r >> 5u)|($r << 2u)|($r << 30u)|($r & $m)|\
    ($r & 7u)|($r & ~3u)|($r ¦ $m)|($r ^ $m)|(~$r)|min($r, $m)|max($r, $m)|min($r, $r)|\
    select($r, $r, $r < $m)|u32(max(i32($r), 0))|u32(min(i32($r), i32($m)))|u32(i32($r) / 3)|\
    u32(i32($r) % 4)|u32(i32($r) >> 1u)|u32(abs(i32($r)))|u32($r > $m)|($r / $r)|($r >> $r)";
const RANGES: &str = "($r < $m)|($r >= $m)|($r <= $r)|($r == $m)|($r != 0u)|($r > $e)|($r < $r)|\
    (i32($r) < i32($m))|(i32($r) >= 0)|(i32($r) <= i32($r))|(i32($r) > -i32($m))";
const INDICES: &str =
    "$r|$r|$r|i32($r)|$u|i32($u)|id|lid|id + 1u|id * 2u|i32(id) - 1|params.m1|id + params.m2";

/// Whether a part of `layout`, or all of it, has the wanted type.
fn holds(layout: &Layout, wanted: &Layout) -> bool {
    layout == wanted
        || layout.elements().is_some_and(|(element, ..)| holds(element, wanted))
        || layout.fields().iter().any(|field| holds(&field.layout, wanted))
}

/// A float with any NaN replaced.
fn without_nan(value: &str, ty: &Layout) -> String {
    format!("max({value}, {ty}(-60000))")
}

impl Generator<'_> {
    /// One of the templates in some lists, in which `|` separates and `¦` stands for `|`.
    fn template(&mut self, lists: &[&str]) -> String {
        let all: Vec<_> = lists.iter().flat_map(|list| list.split('|')).collect();
        self.pick(&all).replace('¦', "|")
    }

    /// Replaces each `$` and the letter after it. `ty` is the type that the letters refer to.
    pub fn fill(&mut self, template: &str, ty: &Layout, depth: i32) -> String {
        let (scalar, len) = (ty.scalar().unwrap_or(Scalar::U32), ty.scalar_count().min(4));
        let (other, width) = (vector(self.scalar(), len), self.rng.u32(2..=4));
        let mut pieces = template.split('$');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let literal = self.one_in(3);
            text += &match &piece[..1] {
                "T" => ty.to_string(),
                // The same type: computed, perhaps a literal, or perhaps a literal divisor.
                "b" if literal => self.literal(ty),
                "d" if literal => format!("{ty}({})", self.pick(&[1, 2, 3, 7, 8, 10, 641, 4096])),
                "a" | "b" | "d" => self.expression(ty, depth),
                // One other type of the same length: computed, or perhaps a literal.
                "y" if literal => self.literal(&other),
                "x" | "y" => self.expression(&other, depth),
                // A shift count.
                "n" if !literal => {
                    let count = self.rng.u32(..scalar.size() * 8);
                    format!("{}({count})", vector(Scalar::U32, len))
                }
                "n" => self.expression(&vector(Scalar::U32, len), depth),
                "i" => self.expression(&vector(Scalar::I32, len), depth),
                "c" => self.expression(&vector(Scalar::Bool, len), depth),
                "s" => self.expression(&Layout::Scalar(scalar), depth),
                "v" => self.expression(&vector(scalar, width), depth),
                // Operations only, rather than calls and leaves.
                "o" => self.operation(scalar, len, depth.clamp(1, 2)),
                "r" => self.affine(depth.min(2)),
                "m" => format!("{}u", self.pick(&[1, 2, 3, 4, 5, 7, 8, 15, 16, 31, 32, 33, 64])),
                "e" => self.literal(&U32),
                "k" => self.expression(&Layout::Scalar(Scalar::Bool), depth),
                _ => self.expression(&U32, depth),
            };
            text += &piece[1..];
        }
        text
    }

    fn affine(&mut self, depth: i32) -> String {
        if depth >= 0 && !self.one_in(3) {
            let template = self.template(&[AFFINE]);
            return self.fill(&template, &U32, depth - 1);
        }
        if let Some(focus) = self.focus.clone().filter(|_| !self.one_in(4)) {
            return focus;
        }
        let named = |it: &Place| it.ty == U32 && !it.text.contains('$') && it.text != "hash";
        match self.place(named) {
            Some(place) if !self.one_in(3) => place.text,
            _ => self.pick(&["id", "id", "lid", "params.m0", "params.m1"]).into(),
        }
    }

    /// A constructor of an aggregate, from its parts.
    fn construct(&mut self, ty: &Layout, part: impl Fn(&mut Self, &Layout) -> String) -> String {
        let parts: Vec<_> = match ty.elements() {
            Some((element, _, len)) => (0..len.unwrap_or(0)).map(|_| part(self, element)).collect(),
            None => ty.fields().iter().map(|field| part(self, &field.layout)).collect(),
        };
        format!("{ty}({})", parts.join(", "))
    }

    pub fn literal(&mut self, ty: &Layout) -> String {
        let &Layout::Scalar(scalar) = ty else { return self.construct(ty, Self::literal) };
        let bits = interesting(&mut self.rng, scalar, !self.device.flushes_subnormals);
        match scalar {
            Scalar::Bool => (bits & 1 == 1).to_string(),
            Scalar::U32 => format!("{bits}u"),
            Scalar::U64 => format!("{bits}lu"),
            _ if scalar.is_float() => {
                let value = Type::of(scalar).to_f64(bits);
                format!("{ty}({:?})", if value.is_finite() { value } else { 0.5 })
            }
            _ if scalar.is_signed() => {
                format!("{ty}({})", Type::of(scalar).signed(bits).max(-i64::MAX))
            }
            _ => format!("{ty}({bits})"),
        }
    }

    /// An index for an array of this length, which is out of bounds now and then.
    fn index(&mut self, len: Option<u32>, depth: i32) -> String {
        let template = match (len, self.rng.u8(..8)) {
            (Some(len), 0..=3) => return self.rng.u32(..len).to_string(),
            (Some(len), 4..=5) => format!("$u % {len}u"),
            (Some(len), 6) if self.one_in(2) => {
                format!("$u & {}u", len.next_power_of_two() * 2 - 1)
            }
            (Some(_), 6) => "$r".into(),
            (None, 0..=2) => "id".into(),
            (None, 3) => "$u % 9u".into(),
            _ => self.template(&[INDICES]),
        };
        self.fill(&template, &U32, depth)
    }

    /// A part of a place: one of the wanted type, or any if there is none.
    pub fn part(&mut self, place: &Place, wanted: Option<&Layout>, depth: i32) -> Place {
        let (mut text, mut ty) = (self.fill(&place.text, &U32, depth), &place.ty);
        while wanted.map_or_else(|| ty.runtime_array().is_some() || !self.one_in(3), |it| it != ty)
        {
            if let Some((element, _, len)) = ty.elements() {
                text += &format!("[{}]", self.index(len, depth));
                ty = element;
                continue;
            }
            let fields = ty.fields().iter();
            let fields: Vec<_> =
                fields.filter(|it| wanted.is_none_or(|ty| holds(&it.layout, ty))).collect();
            if fields.is_empty() {
                break;
            }
            let field = self.pick(&fields);
            text += &format!(".{}", field.name);
            ty = &field.layout;
        }
        Place { text, ty: ty.clone(), home: place.home }
    }

    /// One of the places that pass a test, most likely a recent one.
    pub fn place(&mut self, test: impl Fn(&Place) -> bool) -> Option<Place> {
        let found: Vec<_> = self.places.iter().filter(|place| test(place)).collect();
        let mut draw = || self.rng.u32(..found.len().max(1) as u32) as usize;
        found.get(draw().max(draw())).map(|&place| place.clone())
    }

    fn leaf(&mut self, ty: &Layout, depth: i32) -> String {
        if depth < -1 && *ty == U32 {
            return self.pick(&["id", "lid", "hash", "params.m0", "params.m2"]).into();
        }
        // Indices recurse, so deep leaves must do without them.
        let simple = |place: &Place| place.ty == *ty && !place.text.contains('$');
        match self.place(|place| if depth < -1 { simple(place) } else { holds(&place.ty, ty) }) {
            Some(place) => self.part(&place, Some(ty), depth - 1).text,
            None if ty.scalar() == Some(Scalar::Bool) && ty.elements().is_none() => {
                self.fill("($x < $y)", ty, depth - 1)
            }
            None if matches!(ty, Layout::Scalar(_)) => self.fill("$T($u)", ty, depth - 1),
            None => self.construct(ty, |this, part| this.leaf(part, depth - 1)),
        }
    }

    /// An expression that is not constant.
    pub fn expression(&mut self, ty: &Layout, depth: i32) -> String {
        if depth >= 0 && self.rng.u32(..8) < self.affinity {
            match ty {
                Layout::Scalar(Scalar::U32) => return self.affine(depth.min(2)),
                Layout::Scalar(Scalar::Bool) => {
                    let template = self.template(&[RANGES]);
                    return self.fill(&template, ty, depth.min(2) - 1);
                }
                _ => {}
            }
        }
        if depth <= 0 || self.one_in(6) {
            return self.leaf(ty, depth.min(0));
        }
        let depth = depth - 1;
        if self.one_in(4)
            && let Some(call) = self.call(|it| it.result.as_ref() == Some(ty) && !it.collective)
        {
            return call.0;
        }
        match *ty {
            Layout::Scalar(scalar) => self.operation(scalar, 1, depth),
            Layout::Vector { scalar, len } => match self.rng.u8(..10) {
                0 => self.construct(ty, |this, part| this.expression(part, depth)),
                1 => self.fill("$T($s)", ty, depth),
                2 => {
                    let letters: String = (0..len).map(|_| self.pick(&['x', 'y'])).collect();
                    self.fill(&format!("$v.{letters}"), ty, depth)
                }
                3 if scalar.is_float() => {
                    let factor = self.expression(&matrix(scalar, 2, len), depth);
                    format!("({factor} * {})", self.expression(&vector(scalar, 2), depth))
                }
                4 if scalar.is_float() && len == 3 => self.fill("cross($a, $b)", ty, depth),
                _ => self.operation(scalar, len, depth),
            },
            Layout::Matrix { ref column, count } => {
                let (scalar, rows) = (ty.scalar().unwrap_or(Scalar::F32), column.scalar_count());
                match self.rng.u8(..4) {
                    0 => format!(
                        "transpose({})",
                        self.expression(&matrix(scalar, rows, count), depth)
                    ),
                    1 => {
                        let left = self.expression(&matrix(scalar, 2, rows), depth);
                        format!("({left} * {})", self.expression(&matrix(scalar, count, 2), depth))
                    }
                    _ => {
                        let template = self.template(&["($a + $b)|($a - $a)|($a * $s)"]);
                        self.fill(&template, ty, depth)
                    }
                }
            }
            _ => self.construct(ty, |this, part| this.expression(part, depth.min(1) - 1)),
        }
    }

    fn operation(&mut self, scalar: Scalar, len: u32, depth: i32) -> String {
        let ty = vector(scalar, len);
        let (float, word, single) = (scalar.is_float(), scalar.size() == 4, len == 1);
        if self.subgroups_allowed() && self.one_in(4) {
            let lists: &[&str] = match scalar {
                Scalar::Bool if single => &["subgroupAll($a)|subgroupAny($a)"],
                Scalar::Bool => &[BOOLEANS],
                Scalar::U32 if single && self.one_in(3) => {
                    &["subgroupBallot($k).x|subgroupMatch($a)"]
                }
                _ if float || scalar.size() < 4 => &[SUBGROUP_NUMBERS],
                _ => &[SUBGROUP_NUMBERS, SUBGROUP_INTEGERS],
            };
            let template = self.template(lists);
            return self.fill(&template, &ty, depth);
        }
        let source = self.scalar();
        if source.size() == scalar.size() && word && scalar != Scalar::Bool && self.one_in(10) {
            let from = vector(source, len);
            let value = self.expression(&from, depth);
            let value = if source.is_float() { without_nan(&value, &from) } else { value };
            return format!("bitcast<{ty}>({value})");
        }
        let number = scalar != Scalar::Bool;
        let lists = [
            (BOOLEANS, !number),
            (CONDITIONS, !number && single),
            (NUMBERS, number),
            (SIGNED, float || scalar.is_signed()),
            (INTEGERS, number && !float),
            (WORDS, number && !float && scalar.size() >= 4 && self.one_in(2)),
            (UNSIGNED_WORD, scalar == Scalar::U32 && single && self.one_in(2)),
            (FLOATS, float),
            (MATHS, scalar == Scalar::F32 && single && self.one_in(6)),
            ("dot($v, $v)", number && single),
            ("length($v)|distance($v, $v)", float && single),
        ];
        let lists: Vec<_> = lists.iter().filter(|(_, fits)| *fits).map(|(list, _)| *list).collect();
        let template = self.template(&lists);
        self.fill(&template, &ty, depth)
    }

    /// A `u32` that depends on the place, or on a few parts of a large one.
    pub fn digest(&mut self, text: &str, ty: &Layout) -> String {
        let parts: Vec<_> = match (ty, ty.elements()) {
            (Layout::Scalar(Scalar::U32), _) => return text.into(),
            (Layout::Scalar(Scalar::F32), _) => {
                return format!("bitcast<u32>(select({text}, 1.0, {text} != {text}))");
            }
            (Layout::Scalar(Scalar::F16), _) => {
                return self.digest(&format!("f32({text})"), &Layout::Scalar(Scalar::F32));
            }
            (Layout::Scalar(Scalar::F64), _) => {
                let bits = format!("bitcast<u64>(select({text}, 1.0lf, {text} != {text}))");
                return self.digest(&bits, &Layout::Scalar(Scalar::U64));
            }
            (Layout::Scalar(Scalar::I64 | Scalar::U64), _) => {
                return format!("(u32({text}) + u32({text} >> 32u))");
            }
            (Layout::Scalar(_), _) => return format!("u32({text})"),
            (_, Some((element, _, len))) => {
                let len = len.unwrap_or(1);
                let first = self.rng.u32(..len);
                let at = |step| (format!("{text}[{}]", (first + step) % len), element);
                (0..len.min(2)).map(at).collect()
            }
            _ => {
                ty.fields().iter().map(|it| (format!("{text}.{}", it.name), &*it.layout)).collect()
            }
        };
        let parts: Vec<_> = parts.iter().map(|(text, ty)| self.digest(text, ty)).collect();
        format!("({})", parts.join(" * 5u + "))
    }

    /// A call of a function that passes the test and that the rules allow here, and its result.
    pub fn call(
        &mut self,
        test: impl Fn(&super::generate::Function) -> bool,
    ) -> Option<(String, Option<Layout>)> {
        const MOST_COST: u32 = 1500;
        let allowed: Vec<_> = (self.functions.iter())
            .filter(|it| test(it) && (it.quiet || !self.flow.quiet))
            .filter(|it| self.cost + it.cost * self.flow.passes <= MOST_COST)
            .cloned()
            .collect();
        let function = (!allowed.is_empty()).then(|| self.pick(&allowed))?;
        self.cost += function.cost * self.flow.passes + 20;
        let mut text = format!("{}(id, lid", function.name);
        for (ty, home) in &function.params {
            let argument = match home {
                Home::Fixed if self.one_in(4) => self.literal(ty),
                Home::Fixed => self.expression(ty, 0),
                _ => {
                    let place = self.place(|place| place.home == *home && place.ty == *ty)?;
                    format!("&{}", self.fill(&place.text, &U32, 0))
                }
            };
            text += &format!(", {argument}");
        }
        Some((text + ")", function.result))
    }
}
