//! Spreads files, and the blocks of large files, over threads.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use crate::decode::Layers;
use crate::format::{Block, Emit};

/// Less is not worth waking another thread for.
const MIN_BATCH: usize = 128 << 10;

/// Blocks of one job, on their way to another thread.
#[derive(Default)]
struct Batch {
    blocks: Vec<Block<'static>>,
    weight: usize,
}

impl Batch {
    /// Returns all the blocks once there are enough.
    fn add(&mut self, block: Block<'_>) -> Option<Vec<Block<'static>>> {
        self.weight += block.bytes.len() + size_of::<Block<'_>>();
        self.blocks.push(block.into_owned());
        (self.weight >= MIN_BATCH).then(|| std::mem::take(self).blocks)
    }
}

/// Calls `read` for each job, with a buffer to read into, and `examine` for each block that it emits.
///
/// A thread examines the blocks that it reads. Threads that have run out of jobs drain a short queue, which the
/// others then keep full, so one huge file keeps all of them busy.
pub fn run(
    threads: usize,
    jobs: &[usize],
    read: impl Fn(usize, &mut Vec<u8>, Emit<'_>) + Sync,
    examine: impl Fn(usize, &Block<'_>, &mut Layers) + Sync,
) {
    let (next, has_helpers) = (AtomicUsize::new(0), AtomicBool::new(false));
    let (sender, receiver) = crossbeam_channel::bounded::<(usize, Vec<Block<'_>>)>(2 * (threads - 1));
    let examine_all = |(job, blocks): (usize, Vec<Block<'_>>), layers: &mut Layers| {
        blocks.iter().for_each(|block| examine(job, block, layers));
    };
    let work = |sender: crossbeam_channel::Sender<_>| {
        let (mut buffer, mut layers) = Default::default();
        while let Some(&job) = jobs.get(next.fetch_add(1, Ordering::Relaxed)) {
            let mut batch = Batch::default();
            read(job, &mut buffer, &mut |block| {
                if !has_helpers.load(Ordering::Relaxed) || sender.is_full() {
                    examine(job, &block, &mut layers);
                } else if let Some(Err(full)) = batch.add(block).map(|blocks| sender.try_send((job, blocks)))
                {
                    examine_all(full.into_inner(), &mut layers);
                }
            });
            examine_all((job, batch.blocks), &mut layers);
        }
        drop(sender);
        has_helpers.store(true, Ordering::Relaxed);
        receiver.iter().for_each(|batch| examine_all(batch, &mut layers));
    };
    std::thread::scope(|scope| {
        for sender in vec![sender.clone(); if jobs.is_empty() { 0 } else { threads - 1 }] {
            scope.spawn(|| work(sender));
        }
        work(sender);
    });
}
