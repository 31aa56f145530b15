//! Candidates that only the CPU searches, with each side in one block.

use std::sync::Arc;

use crate::base::error::Result;
use crate::base::runtime::Coroutine;
use crate::base::stats::Meter;
use crate::exec::sink::{Coverage, Detail};
use crate::exec::{
    Block, BlockBytes, BlockPair, Candidates, CpuSearch, Division, GpuSearch, Keep, Ledger, Pass,
    Processor, Queries, Rows, Traits,
};
use crate::gpu::memory::Allocator;

pub trait HostScan: Send + Sync {
    fn traits(&self) -> Traits;

    fn search<'s>(&'s self, queries: &'s Rows, keep: Keep) -> Box<dyn CpuSearch + 's>;
}

/// A pass of `scan` for these `queries`. A self-join has a `coverage`.
pub fn pass<'p>(scan: impl HostScan + 'p, queries: Rows, coverage: Option<Coverage>) -> Pass<'p> {
    let (candidates, queries) = (Arc::new(OnHost(scan)), Queries::Rows(queries));
    Pass { candidates, queries, coverage, processor: Processor::Cpu }
}

struct OnHost<T>(T);

impl<T: HostScan> Candidates for OnHost<T> {
    fn traits(&self) -> Traits {
        self.0.traits()
    }

    fn block_bytes(&self, _: u32) -> BlockBytes {
        BlockBytes { resident: 0, scratch: 0, largest_buffer: 0 }
    }

    fn host_block_len(&self) -> u32 {
        u32::MAX
    }

    fn divide<'d>(
        &'d self,
        queries: &'d Queries,
        _: u32,
        _: &'d [Allocator],
    ) -> Coroutine<'d, Result<Division>> {
        let whole = |rows: Rows| Arc::from([Block::passing(rows)]);
        let right = whole(Rows::Range(0..self.traits().right_len));
        Box::pin(
            async move { Division::of(queries, right, || queries.rows().try_clone().map(whole)) },
        )
    }

    fn too_far_apart(&self, _: &Block, _: &Block) -> bool {
        false
    }

    fn prepare<'p>(
        &'p self,
        _: &'p Block,
        _: Option<Allocator<'p>>,
        _: &'p Meter,
    ) -> Coroutine<'p, Result<()>> {
        Box::pin(async { Ok(()) })
    }

    fn on_gpu<'s>(
        &'s self,
        _: BlockPair<'s>,
        _: Allocator<'s>,
        _: u64,
        _: Detail,
    ) -> Coroutine<'s, Result<(Box<dyn GpuSearch + 's>, Ledger)>> {
        unreachable!("its passes ask for the CPU")
    }

    fn on_cpu<'s>(
        &'s self,
        pair: BlockPair<'s>,
        _: &'s Meter,
    ) -> Coroutine<'s, Result<Box<dyn CpuSearch + 's>>> {
        Box::pin(async move { Ok(self.0.search(&pair.left.rows, pair.keep)) })
    }
}
