//! Functions of whole vectors and matrices. Every sum runs from first to last, and nothing fuses.

use naga::{MathFunction as F, TypeInner};

use super::*;
use crate::ir::Pure::*;

impl Lowerer<'_> {
    /// `None` for a function that is not one of these.
    pub(super) fn geometry(
        &mut self,
        function: F,
        ty: &TypeInner,
        lists: &[Rc<[Value]>],
    ) -> Option<Val> {
        let list = |index: usize| &lists[index.min(lists.len() - 1)][..];
        let (x, y, z) = (list(0), list(1), list(2));
        let rows = if let TypeInner::Matrix { rows, .. } = ty { *rows as usize } else { 1 };
        let values = match function {
            F::Dot => vec![self.dot(x, y)],
            F::Length => vec![self.norm(x)],
            F::Distance => {
                let difference = self.pairwise(FSub, x, y);
                vec![self.norm(&difference)]
            }
            F::Normalize => {
                let length = self.norm(x);
                self.pairwise(FDiv, x, &[length])
            }
            F::Cross => {
                let turned = |v: &[Value], by: usize| [0, 1, 2].map(|i| v[(i + by) % 3]);
                let forward = self.pairwise(FMul, &turned(x, 1), &turned(y, 2));
                let backward = self.pairwise(FMul, &turned(x, 2), &turned(y, 1));
                self.pairwise(FSub, &forward, &backward)
            }
            F::FaceForward => {
                let along = self.dot(y, z);
                let against = self.with_float(FLt, along, 0.0);
                let choose = |&x: &Value| {
                    let flipped = self.negate(x);
                    self.b.select(against, x, flipped)
                };
                x.iter().map(choose).collect()
            }
            F::Reflect => {
                let along = self.dot(y, x);
                let twice = self.with_float(FMul, along, 2.0);
                let offset = self.pairwise(FMul, y, &[twice]);
                self.pairwise(FSub, x, &offset)
            }
            F::Refract => self.refract(x, y, z[0]),
            F::Transpose => {
                (0..rows).flat_map(|row| x[row..].iter().step_by(rows)).copied().collect()
            }
            F::Determinant => vec![self.determinant(x, rows)],
            _ => return None,
        };
        Some(values.into_iter().collect())
    }

    /// `right` may be one value for all.
    fn pairwise(&mut self, op: Pure, left: &[Value], right: &[Value]) -> Vec<Value> {
        left.iter().zip(right.iter().cycle()).map(|(&a, &b)| self.b.binary(op, a, b)).collect()
    }

    pub(super) fn dot(&mut self, x: &[Value], y: &[Value]) -> Value {
        let (multiply, add) = if self.b.ty(x[0]).is_float() { (FMul, FAdd) } else { (Mul, Add) };
        let products = self.pairwise(multiply, x, y);
        self.fold_left(add, &products)
    }

    fn norm(&mut self, x: &[Value]) -> Value {
        if let [only] = x {
            return self.b.unary(FAbs, *only);
        }
        let square = self.dot(x, x);
        self.b.unary(Sqrt, square)
    }

    /// `inner` is the number of columns on the left, and of rows on the right.
    pub(super) fn matrix_product(&mut self, left: &[Value], right: &[Value], inner: usize) -> Val {
        let rows = left.len() / inner;
        let row = |index: usize| left[index..].iter().step_by(rows).copied().collect::<Values>();
        let entries = right.chunks(inner).flat_map(|column| (0..rows).map(move |at| (at, column)));
        entries.map(|(at, column)| self.dot(&row(at), column)).collect()
    }

    fn refract(&mut self, incident: &[Value], normal: &[Value], ratio: Value) -> Vec<Value> {
        let cosine = self.dot(normal, incident);
        let cosine_squared = self.b.binary(FMul, cosine, cosine);
        let sine_squared = self.float_with(FSub, 1.0, cosine_squared);
        let bent = self.fold_left(FMul, &[ratio, ratio, sine_squared]);
        let k = self.float_with(FSub, 1.0, bent);
        let (root, scaled) = (self.b.unary(Sqrt, k), self.b.binary(FMul, ratio, cosine));
        let factor = self.b.binary(FAdd, scaled, root);
        let (along, across) =
            (self.pairwise(FMul, incident, &[ratio]), self.pairwise(FMul, normal, &[factor]));
        let (reflected, zero) = (self.with_float(FLt, k, 0.0), self.b.float(self.b.ty(k), 0.0));
        let refracted = self.pairwise(FSub, &along, &across);
        refracted.into_iter().map(|value| self.b.select(reflected, zero, value)).collect()
    }

    /// Expands along the first column.
    fn determinant(&mut self, matrix: &[Value], size: usize) -> Value {
        if size == 1 {
            return matrix[0];
        }
        let term = |row: usize| {
            let kept = (size..size * size).filter(|index| index % size != row);
            let minor =
                self.determinant(&kept.map(|index| matrix[index]).collect::<Vec<_>>(), size - 1);
            let product = self.b.binary(FMul, matrix[row], minor);
            if row % 2 == 1 { self.negate(product) } else { product }
        };
        let terms: Values = (0..size).map(term).collect();
        self.fold_left(FAdd, &terms)
    }
}
