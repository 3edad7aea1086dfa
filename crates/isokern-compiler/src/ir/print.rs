//! The IR as text, for people.

use std::fmt::{self, Display, Formatter};

use super::*;

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

impl Display for Module {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(f, "workgroup_size {:?}", self.interface.workgroup_size)?;
        for var in self.used_variables() {
            let Variable { name, space, layout, .. } = &self.variables[var];
            match space {
                Space::Constant(_) => writeln!(f, "{var} {name}: {layout} in Constant")?,
                _ => writeln!(f, "{var} {name}: {layout} in {space:?}")?,
            }
        }
        for (func, Function { name, params, label, body, .. }) in &self.functions {
            writeln!(f, "\n{label}: fn {func} {name}({}) {{", self.definitions(params))?;
            self.write_region(f, body, 1)?;
            writeln!(f, "}}")?;
        }
        Ok(())
    }
}

impl Module {
    fn definitions(&self, values: &[Value]) -> String {
        let texts = values.iter().map(|&value| format!("{value}: {}", self.ty(value)));
        texts.collect::<Vec<_>>().join(", ")
    }

    fn uses(&self, values: &[Value]) -> String {
        let texts = values.iter().map(|&value| match (self.ty(value), self.constant(value)) {
            (_, None) => value.to_string(),
            (Type::Bool, Some(bits)) => (bits == 1).to_string(),
            (Type::F32, Some(bits)) => format!("{:?}", f32::from_bits(bits as u32)),
            (ty, Some(bits)) if ty.is_float() => format!("{:?}", ty.to_f64(bits)),
            (ty, Some(bits)) => ty.signed(bits).to_string(),
        });
        texts.collect::<Vec<_>>().join(", ")
    }

    fn place(&self, access: &Access) -> String {
        let mut text = access.var.to_string();
        for step in &access.path {
            text += &match *step {
                Step::Field(index) => format!(".{index}"),
                Step::Index(index) => format!("[{}]", self.uses(&[index])),
            };
        }
        let guard = access.guard.map(|guard| format!(" if {}", self.uses(&[guard])));
        text + &guard.unwrap_or_default()
    }

    fn write_region(&self, f: &mut Formatter<'_>, region: &Region, depth: usize) -> fmt::Result {
        let indent = "  ".repeat(depth);
        for inst in &region.insts {
            let operation = match &inst.op {
                Op::Pure(op) => format!("{op:?}"),
                Op::Load(access) => format!("Load {}", self.place(access)),
                Op::Store(access) => format!("Store {} <-", self.place(access)),
                Op::Atomic(access, op) => format!("Atomic {op:?} {} <-", self.place(access)),
                Op::LoadTile { access, fragment, row_major } => {
                    format!("LoadTile {fragment:?} row_major={row_major} {},", self.place(access))
                }
                Op::Construct(construct) => match &construct.kind {
                    Kind::Loop(params) => {
                        format!("{}: Loop ({}) <-", construct.label, self.definitions(params))
                    }
                    kind => format!("{}: {kind:?}", construct.label),
                },
                other => format!("{other:?}"),
            };
            let equals = if inst.results.is_empty() { "" } else { " = " };
            let (results, args) = (self.definitions(&inst.results), self.uses(&inst.args));
            write!(f, "{}", format!("{indent}{results}{equals}{operation} {args}").trim_end())?;
            for region in inst.regions() {
                writeln!(f, " {{")?;
                self.write_region(f, region, depth + 1)?;
                write!(f, "{indent}}}")?;
            }
            writeln!(f)?;
        }
        match &region.exit {
            Exit::Break(label, args) => writeln!(f, "{indent}Break {label}({})", self.uses(args)),
            Exit::Continue(label, args) => {
                writeln!(f, "{indent}Continue {label}({})", self.uses(args))
            }
            Exit::Unreachable => writeln!(f, "{indent}Unreachable"),
        }
    }
}
