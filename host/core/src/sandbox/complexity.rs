//! A bound on what compiling costs. The compiler's memory grows with the largest function, and some
//! instructions cost it a hundred times what others do, so the size of the file says too little.

use super::fault::Fault;
use wasmparser::{FunctionBody, Operator, Parser, Payload};

/// The most that one function may weigh. An ordinary instruction weighs 1.
const MAX_WEIGHT: u64 = 400_000;
/// The compiler keeps an entry for each local in each block. So many of them weigh 1.
const ENTRIES_PER_WEIGHT: u64 = 128;

pub fn check(bytes: &[u8]) -> Result<(), Fault> {
    for payload in Parser::new(0).parse_all(bytes) {
        if let Payload::CodeSectionEntry(function) = payload.map_err(Fault::of_load)? {
            let weight = weigh(&function).map_err(Fault::of_load)?;
            if weight > MAX_WEIGHT {
                return Err(Fault::of_load(format!(
                    "the function at byte {} is too complex to compile: it weighs {weight}, and the limit is \
                     {MAX_WEIGHT}. Split it into smaller functions",
                    function.range().start
                )));
            }
        }
    }
    Ok(())
}

fn weigh(function: &FunctionBody) -> wasmparser::Result<u64> {
    let mut locals: u64 = 0;
    for group in function.get_locals_reader()? {
        locals = locals.saturating_add(group?.0.into());
    }
    let (mut weight, mut blocks) = (0, 0);
    for operator in function.get_operators_reader()? {
        let cost = cost(&operator?);
        weight += cost.weight;
        blocks += cost.blocks;
    }
    Ok(weight + locals.saturating_mul(blocks) / ENTRIES_PER_WEIGHT)
}

struct Cost {
    weight: u64,
    /// The basic blocks that the instruction becomes.
    blocks: u64,
}

fn cost(operator: &Operator) -> Cost {
    use Operator::*;
    match operator {
        // Each gets a check of the fuel and of the deadline, or of bounds, with a call to the host behind it.
        Loop { .. } | MemoryGrow { .. } | MemoryCopy { .. } | MemoryFill { .. } | MemoryInit { .. } => {
            Cost { weight: 48, blocks: 6 }
        }
        TableGrow { .. } | TableCopy { .. } | TableFill { .. } | TableInit { .. } => Cost { weight: 48, blocks: 6 },
        CallIndirect { .. } | ReturnCallIndirect { .. } | TableGet { .. } => Cost { weight: 24, blocks: 3 },
        BrTable { targets } => Cost { weight: 8 + 2 * u64::from(targets.len()), blocks: 1 },
        Block { .. } | If { .. } | BrIf { .. } | BrOnNull { .. } | BrOnNonNull { .. } => Cost { weight: 6, blocks: 1 },
        Call { .. } | CallRef { .. } => Cost { weight: 6, blocks: 0 },
        _ => Cost { weight: 1, blocks: 0 },
    }
}
