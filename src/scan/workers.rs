//! Spreads files, and the blocks of large files, over threads.

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

use crossbeam_channel::{Receiver, Sender};

use crate::container::Block;
use crate::decode::Layers;
use crate::model::{FileId, locked};

/// Less is not worth waking another thread for.
const MIN_BATCH: usize = 128 << 10;

/// One block of one file. A file's blocks are numbered in the order in which they are read.
#[derive(Clone, Copy)]
pub struct BlockId {
    pub file: FileId,
    pub number: u32,
}

impl BlockId {
    /// The file's name comes first.
    pub const NAME: u32 = 0;
    pub const FIRST_OF_CONTENTS: u32 = 1;
}

/// Takes a block of the job at hand, and its number.
pub type Deliver<'a> = &'a mut dyn FnMut(u32, Block<'_>);

/// Blocks of one job, on their way to another thread.
#[derive(Default)]
struct Batch {
    bytes: Vec<u8>,
    /// Each with its number, without its bytes, and where those are.
    blocks: Vec<(u32, Block<'static>, Range<usize>)>,
}

impl Batch {
    fn add(&mut self, number: u32, block: &Block<'_>) {
        let start = self.bytes.len();
        self.bytes.extend_from_slice(block.bytes);
        self.blocks.push((number, block.with_bytes(&[]), start..self.bytes.len()));
    }

    /// A database's row keeps megabytes of the rows before it alive. Neighbours share those, and scattered rows do not.
    fn can_take(&self, number: u32) -> bool {
        self.blocks.last().is_none_or(|&(last, ..)| number - last <= 1)
    }

    fn is_full(&self) -> bool {
        self.bytes.len() + size_of_val(&*self.blocks) >= MIN_BATCH
    }

    fn blocks(&self) -> impl Iterator<Item = (u32, Block<'_>)> {
        self.blocks
            .iter()
            .map(|(number, block, range)| (*number, block.with_bytes(&self.bytes[range.clone()])))
    }

    fn clear(&mut self) {
        self.bytes.clear();
        self.blocks.clear();
    }
}

/// Calls `read` for each job, with a buffer to read into, and `examine` for each block that it delivers.
///
/// A thread examines the blocks that it reads. Threads that have run out of jobs drain a short queue, which the
/// others then keep full, so one huge file keeps all of them busy.
pub fn run(
    threads: usize,
    jobs: &[FileId],
    read: impl Fn(FileId, &mut Vec<u8>, Deliver<'_>) + Sync,
    examine: impl Fn(BlockId, &Block<'_>, &mut Layers) + Sync,
) {
    let (sender, queue) = crossbeam_channel::bounded(2 * (threads - 1));
    let workers = Workers {
        jobs,
        read,
        examine,
        queue,
        next_job: AtomicUsize::new(0),
        has_helpers: AtomicBool::new(false),
        spent: Mutex::default(),
    };
    std::thread::scope(|scope| {
        for sender in vec![sender.clone(); if jobs.is_empty() { 0 } else { threads - 1 }] {
            scope.spawn(|| workers.work(sender));
        }
        workers.work(sender);
    });
}

/// What the threads share.
struct Workers<'a, R, E> {
    jobs: &'a [FileId],
    read: R,
    examine: E,
    queue: Receiver<(FileId, Batch)>,
    next_job: AtomicUsize,
    /// Some thread has run out of jobs.
    has_helpers: AtomicBool,
    /// Batches go back to a reader: fresh memory is slow, and so is freeing another thread's.
    spent: Mutex<Vec<Batch>>,
}

impl<R, E> Workers<'_, R, E>
where
    R: Fn(FileId, &mut Vec<u8>, Deliver<'_>),
    E: Fn(BlockId, &Block<'_>, &mut Layers),
{
    fn work(&self, sender: Sender<(FileId, Batch)>) {
        let mut buffer = Vec::new();
        let mut layers = Layers::default();
        let mut batch = Batch::default();
        while let Some(&job) = self.jobs.get(self.next_job.fetch_add(1, Ordering::Relaxed)) {
            (self.read)(job, &mut buffer, &mut |number, block| {
                if !batch.can_take(number) {
                    self.examine_all(job, &mut batch, &mut layers);
                }
                if !self.has_helpers.load(Ordering::Relaxed) || sender.is_full() {
                    return (self.examine)(BlockId { file: job, number }, &block, &mut layers);
                }
                batch.add(number, &block);
                if batch.is_full() {
                    batch = self.hand_over(&sender, job, std::mem::take(&mut batch), &mut layers);
                }
            });
            self.examine_all(job, &mut batch, &mut layers);
        }
        drop(sender);
        self.has_helpers.store(true, Ordering::Relaxed);
        for (job, mut batch) in &self.queue {
            self.examine_all(job, &mut batch, &mut layers);
            locked(&self.spent).push(batch);
        }
    }

    /// Returns an empty batch.
    fn hand_over(
        &self,
        sender: &Sender<(FileId, Batch)>,
        job: FileId,
        batch: Batch,
        layers: &mut Layers,
    ) -> Batch {
        let Err(refused) = sender.try_send((job, batch)) else {
            return locked(&self.spent).pop().unwrap_or_default();
        };
        let (_, mut batch) = refused.into_inner();
        self.examine_all(job, &mut batch, layers);
        batch
    }

    /// Leaves the batch empty.
    fn examine_all(&self, job: FileId, batch: &mut Batch, layers: &mut Layers) {
        for (number, block) in batch.blocks() {
            (self.examine)(BlockId { file: job, number }, &block, layers);
        }
        batch.clear();
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;
    use crate::container::Place;
    use crate::decode::Syntax;
    use crate::model::Text;

    #[test]
    fn scattered_blocks_are_all_examined_and_do_not_pile_up() {
        // Each block holds this name, as a database's cell holds its row.
        let name = Text::from("member");
        let (examined, most_held) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let read = |_, _: &mut Vec<u8>, deliver: Deliver<'_>| {
            for number in (0..100_000).step_by(2) {
                deliver(number, Block::whole(b"cell", Syntax::Text, Place::Stream(Some(name.clone()))));
                most_held.fetch_max(Arc::strong_count(&name), Ordering::Relaxed);
                std::thread::yield_now();
            }
        };
        run(2, &[FileId::from(0)], read, |_, _, _| _ = examined.fetch_add(1, Ordering::Relaxed));
        assert_eq!(examined.into_inner(), 50_000);
        assert!(most_held.into_inner() <= 2);
    }
}
