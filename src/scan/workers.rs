//! Spreads files, and the blocks of large files, over threads.

use std::sync::atomic::{AtomicUsize, Ordering};

use crate::decode::Layers;
use crate::format::{Block, Emit};

/// Calls `read` for each job, and `examine` for each block that it emits.
///
/// A thread examines the blocks that it reads, unless there is room in a short queue. Threads that have
/// run out of files drain that queue, so one huge file keeps all of them busy.
pub fn run(
    threads: usize,
    jobs: &[usize],
    read: impl Fn(usize, Emit<'_>) + Sync,
    examine: impl Fn(usize, &Block, &mut Layers) + Sync,
) {
    let next = AtomicUsize::new(0);
    let (sender, receiver) = crossbeam_channel::bounded::<(usize, Block)>(2 * (threads - 1));
    let work = |sender: crossbeam_channel::Sender<_>| {
        let mut layers = Layers::default();
        while let Some(&job) = jobs.get(next.fetch_add(1, Ordering::Relaxed)) {
            read(job, &mut |block| {
                if let Err(full) = sender.try_send((job, block)) {
                    examine(job, &full.into_inner().1, &mut layers);
                }
            });
        }
        drop(sender);
        receiver.iter().for_each(|(job, block)| examine(job, &block, &mut layers));
    };
    std::thread::scope(|scope| {
        for sender in vec![sender.clone(); if jobs.is_empty() { 0 } else { threads - 1 }] {
            scope.spawn(|| work(sender));
        }
        work(sender);
    });
}
