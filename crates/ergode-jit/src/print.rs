//! Programs as text, for reading.

use std::fmt::{self, Display, Formatter};

use crate::ir::{Address, Inst, Program, Value};

impl Display for Program {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        writeln!(
            f,
            "workspace {}, data {}, tables {}",
            self.workspace,
            self.data.len(),
            self.tables.len()
        )?;
        for (number, function) in self.functions.iter().enumerate() {
            writeln!(f, "function {number}")?;
            for block in &function.blocks {
                let width = if block.wide { "wide" } else { "scalar" };
                writeln!(
                    f,
                    "  {width} block, {} trips by {}, {:?}",
                    block.trips, block.step, block.order
                )?;
                for (index, inst) in block.body.iter().enumerate() {
                    if inst.is_effect() {
                        writeln!(f, "    {inst}")?;
                    } else {
                        writeln!(f, "    v{index} = {inst}")?;
                    }
                }
            }
        }
        Ok(())
    }
}

impl Display for Value {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "v{}", self.0)
    }
}

impl Display for Address {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{self:?}")
    }
}

impl Display for Inst {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Inst::Constant(x) => write!(f, "{x:?}"),
            Inst::Data(start) => write!(f, "Data({start})"),
            Inst::Lanes(start) => write!(f, "Lanes({start})"),
            Inst::Load(address) => write!(f, "{address}"),
            Inst::Store(address, x) => write!(f, "{address} <- {x}"),
            Inst::Add(address, x) => write!(f, "{address} += {x}"),
            Inst::AddLog(slot, x) => write!(f, "Fixed({slot}) += Log {x}"),
            Inst::Flag(slot, mask) => write!(f, "Fixed({slot}) |= {mask}"),
            Inst::Unary(op, x) => write!(f, "{op:?} {x}"),
            Inst::Binary(op, x, y) => write!(f, "{op:?} {x} {y}"),
            Inst::Compare(op, x, y) => write!(f, "{op:?} {x} {y}"),
            Inst::And(x, y) => write!(f, "And {x} {y}"),
            Inst::Or(x, y) => write!(f, "Or {x} {y}"),
            Inst::Not(x) => write!(f, "Not {x}"),
            Inst::Select(mask, x, y) => write!(f, "Select {mask} {x} {y}"),
            Inst::Call(_, [x, y, z]) => write!(f, "Call {x} {y} {z}"),
        }
    }
}
