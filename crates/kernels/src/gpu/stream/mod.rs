//! Records dispatches, submits them in short batches, and waits for results.

mod timing;

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use futures_channel::oneshot;

use self::timing::{Clock, Timing};
pub use self::timing::{Shape, Work};
use super::faults::Faults;
use super::memory::{Block, MAX_BINDING, Pool, TooLarge, Usage, create_buffer};
use super::pipelines::{PARAMS_BYTES, Pipelines};
use super::shaders::{GRID_WIDTH, Kernel};
use crate::{Counters, DeviceError, KernelTime};

/// Few enough that the device starts on a token while the rest of it is being recorded.
const DISPATCHES_PER_SUBMISSION: usize = 96;
/// While timing, a submission is waited for, so it takes more.
const MOST_COMMANDS: usize = 256;
const SUBMISSIONS_PER_BACKLOG: u64 = 4;
/// Each of these alone makes a full backlog.
const BACKLOG_DISPATCHES: u64 = 4096;
const BACKLOG_BYTES: u64 = 64 << 20;
const MAX_KEPT_STAGING: usize = 16 << 20;

/// A field of a shader's `Params`.
pub trait Word {
    fn word(self) -> u32;
}

impl Word for usize {
    fn word(self) -> u32 {
        self as u32
    }
}

impl Word for bool {
    fn word(self) -> u32 {
        self.into()
    }
}

impl Word for f32 {
    fn word(self) -> u32 {
        self.to_bits()
    }
}

/// The fields of a shader's `Params` that follow `items`, in order.
macro_rules! params {
    ($($field:expr),* $(,)?) => {
        [$($crate::gpu::stream::Word::word($field)),*]
    };
}
pub(super) use params;

struct Command {
    pipeline: wgpu::ComputePipeline,
    bind_group: wgpu::BindGroup,
    workgroups: usize,
    params: [u32; PARAMS_BYTES / size_of::<u32>()],
    /// The timed lap that begins here.
    lap: Option<KernelTime>,
}

impl Command {
    fn continues(&self, next: &Command) -> bool {
        next.lap.is_none()
    }
}

#[derive(Default)]
struct Recording {
    commands: Vec<Command>,
    unsubmitted_dispatches: usize,
    /// Both in multiply-adds, roughly.
    unsubmitted_work: u64,
    unawaited_work: u64,
    counters: Counters,
    idle_staging: Vec<wgpu::Buffer>,
}

pub struct Stream {
    device: wgpu::Device,
    queue: wgpu::Queue,
    /// Rewritten before each submission. The queue keeps that in order with the submissions before.
    params: wgpu::Buffer,
    /// How much work may pile up before `settle` waits.
    backlog: u64,
    faults: Faults,
    pool: Rc<RefCell<Pool>>,
    recording: RefCell<Recording>,
    timing: RefCell<Option<Timing>>,
    clock: OnceCell<Clock>,
    pub pipelines: RefCell<Pipelines>,
    /// Dispatches are counted, but neither compiled nor run.
    pub only_counts: Cell<bool>,
    /// Timed dispatches are compiled but not run, and take no time.
    #[cfg(test)]
    pub laps_are_free: Cell<bool>,
}

impl Stream {
    pub fn new(device: wgpu::Device, queue: wgpu::Queue, backlog: u64) -> Stream {
        let faults = Faults::watch(&device);
        let usage = wgpu::BufferUsages::UNIFORM | wgpu::BufferUsages::COPY_DST;
        let params = create_buffer(&device, MOST_COMMANDS * PARAMS_BYTES, usage);
        let pipelines = RefCell::new(Pipelines::new(&device, &params));
        Stream {
            device,
            queue,
            params,
            backlog,
            faults,
            pool: Rc::default(),
            recording: RefCell::default(),
            timing: RefCell::default(),
            clock: OnceCell::new(),
            pipelines,
            only_counts: Cell::default(),
            #[cfg(test)]
            laps_are_free: Cell::default(),
        }
    }

    pub fn counters(&self) -> Counters {
        let counters = self.recording.borrow().counters;
        Counters { allocations: counters.allocations + self.pool.borrow().allocations, ..counters }
    }

    pub fn held_bytes(&self) -> usize {
        self.pool.borrow().held_bytes
    }

    pub fn destroy(&self) {
        self.device.destroy();
    }

    pub fn allocate(&self, usage: Usage, bytes: u64) -> Block {
        Block::new(&self.pool, &self.device, usage, bytes)
    }

    pub fn upload(&self, bytes: &[u8]) -> Block {
        let block = self.allocate(Usage::Uploaded, bytes.len() as u64);
        self.write(&block, 0, bytes);
        block
    }

    /// Takes effect before any dispatch that is not yet submitted.
    pub fn write(&self, block: &Block, offset: usize, bytes: &[u8]) {
        if let Ok(allocation) = block.allocation() {
            self.queue.write_buffer(&allocation.buffer, offset as u64, bytes);
            self.charge(bytes.len() as u64 * (self.backlog / BACKLOG_BYTES) + self.backlog / BACKLOG_DISPATCHES);
        }
    }

    /// Runs `kernel` on each of `items`. A profile takes it to read or write the whole of each block.
    pub fn dispatch(&self, kernel: Kernel, items: usize, params: &[u32], reads: &[Option<&Block>], writes: &[&Block]) {
        let bytes = reads.iter().flatten().chain(writes).map(|block| block.bytes()).sum();
        self.dispatch_work(Work::moving(bytes), kernel, items, params, reads, writes);
    }

    pub fn dispatch_work(
        &self,
        work: Work,
        kernel: Kernel,
        items: usize,
        params: &[u32],
        reads: &[Option<&Block>],
        writes: &[&Block],
    ) {
        match self.record(work, kernel, items, params, reads, writes) {
            Ok(()) => self.charge(items as u64 + self.backlog / BACKLOG_DISPATCHES),
            Err(refusal) => writes.iter().for_each(|block| block.refuse(refusal)),
        }
    }

    fn record(
        &self,
        work: Work,
        kernel: Kernel,
        items: usize,
        fields: &[u32],
        reads: &[Option<&Block>],
        writes: &[&Block],
    ) -> Result<(), TooLarge> {
        let reads: Vec<_> = reads.iter().map(|b| b.map(Block::allocation).transpose()).collect::<Result<_, _>>()?;
        let writes: Vec<_> = writes.iter().map(|block| block.allocation()).collect::<Result<_, _>>()?;
        if items == 0 {
            return Ok(());
        }
        let (mut recording, mut pipelines) = (self.recording.borrow_mut(), self.pipelines.borrow_mut());
        recording.counters.dispatches += 1;
        recording.unsubmitted_dispatches += 1;
        if self.only_counts.get() {
            return Ok(());
        }
        let mut params = [0; PARAMS_BYTES / size_of::<u32>()];
        params[0] = items.word();
        params[1..=fields.len()].copy_from_slice(fields);
        recording.commands.push(Command {
            pipeline: pipelines.pipeline(kernel, (reads.len(), writes.len())),
            bind_group: pipelines.bind_group(&reads, &writes),
            workgroups: kernel.workgroups(items),
            params,
            lap: self.timing.borrow_mut().as_mut().and_then(|timing| timing.lap_for(kernel, work)),
        });
        Ok(())
    }

    /// Counts multiply-adds just recorded, and submits before a batch is long enough to upset a watchdog.
    pub fn charge(&self, work: u64) {
        let mut recording = self.recording.borrow_mut();
        recording.unsubmitted_work += work;
        recording.unawaited_work += work;
        drop(recording);
        if self.is_full() && self.timing.borrow().is_none() {
            self.submit(|_| {});
        }
    }

    fn is_full(&self) -> bool {
        let recording = self.recording.borrow();
        recording.unsubmitted_dispatches >= DISPATCHES_PER_SUBMISSION
            || recording.unsubmitted_work >= self.backlog / SUBMISSIONS_PER_BACKLOG
    }

    /// Makes it safe to [`write`](Self::write) to a block that recorded dispatches may use. They go untimed.
    pub fn submit_dispatches(&self) {
        if self.recording.borrow().unsubmitted_dispatches > 0 {
            self.submit(|_| {});
        }
    }

    /// Sends all that is recorded.
    fn submit(&self, then: impl FnOnce(&mut wgpu::CommandEncoder)) {
        let mut recording = self.recording.borrow_mut();
        let mut batches = recording.commands.chunks(DISPATCHES_PER_SUBMISSION);
        let last = batches.next_back().unwrap_or_default();
        let submissions = 1 + batches.len() as u64;
        batches.for_each(|batch| self.send(batch, None, |_| {}));
        self.send(last, None, then);
        recording.counters.submissions += submissions;
        recording.commands.clear();
        recording.unsubmitted_dispatches = 0;
        recording.unsubmitted_work = 0;
        self.pipelines.borrow_mut().forget_buffers(&self.pool.borrow_mut().after_submission());
    }

    /// One submission: one pass, or with `queries` a timed pass for each lap.
    fn send(
        &self,
        commands: &[Command],
        queries: Option<&wgpu::QuerySet>,
        then: impl FnOnce(&mut wgpu::CommandEncoder),
    ) {
        let params: Vec<_> = commands.iter().map(|command| command.params).collect();
        if !params.is_empty() {
            self.queue.write_buffer(&self.params, 0, bytemuck::cast_slice(params.as_flattened()));
        }
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut offsets = (0..).step_by(PARAMS_BYTES);
        for (lap, commands) in (0..).zip(commands.chunk_by(|last, next| queries.is_none() || last.continues(next))) {
            let timestamp_writes = queries.map(|query_set| wgpu::ComputePassTimestampWrites {
                query_set,
                beginning_of_pass_write_index: Some(2 * lap),
                end_of_pass_write_index: Some(2 * lap + 1),
            });
            let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor { label: None, timestamp_writes });
            for (command, offset) in commands.iter().zip(&mut offsets) {
                pass.set_pipeline(&command.pipeline);
                pass.set_bind_group(0, &command.bind_group, &[offset]);
                let (across, down) = (command.workgroups.min(GRID_WIDTH), command.workgroups.div_ceil(GRID_WIDTH));
                pass.dispatch_workgroups(across.word(), down.word(), 1);
            }
        }
        then(&mut encoder);
        self.queue.submit([encoder.finish()]);
    }

    pub async fn settle(&self) -> Result<(), DeviceError> {
        self.faults.known()?;
        // Only while timing does a full batch wait.
        if !self.is_full() && self.recording.borrow().unawaited_work < self.backlog {
            return Ok(());
        }
        self.run_laps().await?;
        self.submit(|_| {});
        self.drain().await
    }

    /// Waits for all that is submitted.
    async fn drain(&self) -> Result<(), DeviceError> {
        let (done, signal) = oneshot::channel();
        self.queue.on_submitted_work_done(move || _ = done.send(true));
        self.wait(signal).await
    }

    /// Goes on after [`DeviceError::Failed`]. Any tensor from before may hold anything.
    pub async fn forgive(&self) {
        self.submit(|_| {});
        _ = self.drain().await;
        self.faults.forgive();
    }

    /// The first so many values of each block, end to end.
    pub async fn read(&self, sources: &[(&Block, usize)]) -> Result<Vec<f32>, DeviceError> {
        self.faults.known()?;
        self.run_laps().await?;
        let mut copies = Vec::new();
        let mut total = 0;
        for (block, values) in sources {
            let (buffer, bytes) = (&block.allocation()?.buffer, (values * size_of::<f32>()) as u64);
            copies.push((buffer, total, bytes));
            total += bytes;
        }
        if total > MAX_BINDING as u64 {
            return Err(TooLarge(total).into());
        }

        let staging = self.staging(total as usize);
        self.submit(|encoder| {
            for (buffer, offset, bytes) in copies {
                encoder.copy_buffer_to_buffer(buffer, 0, &staging, offset, bytes);
            }
        });
        self.recording.borrow_mut().counters.readbacks += 1;
        self.fetch(staging, total).await
    }

    /// If this future is dropped, the staging buffer goes with it, and is never met again half mapped.
    async fn fetch<T: bytemuck::Pod>(&self, staging: wgpu::Buffer, total: u64) -> Result<Vec<T>, DeviceError> {
        let (done, signal) = oneshot::channel();
        let slice = staging.slice(..total.max(wgpu::MAP_ALIGNMENT));
        slice.map_async(wgpu::MapMode::Read, move |outcome| _ = done.send(outcome.is_ok()));
        self.wait(signal).await?;

        let mapped = slice.get_mapped_range().map_err(|error| DeviceError::Lost(error.to_string()))?;
        let values = bytemuck::pod_collect_to_vec(&mapped[..total as usize]);
        drop(mapped);
        staging.unmap();
        if staging.size() <= MAX_KEPT_STAGING as u64 {
            self.recording.borrow_mut().idle_staging.push(staging);
        } else {
            staging.destroy();
        }
        Ok(values)
    }

    fn staging(&self, bytes: usize) -> wgpu::Buffer {
        let size = bytes.max(1 << 16).next_power_of_two();
        let mut recording = self.recording.borrow_mut();
        if let Some(index) = recording.idle_staging.iter().position(|buffer| buffer.size() == size as u64) {
            return recording.idle_staging.swap_remove(index);
        }
        recording.counters.allocations += 1;
        create_buffer(&self.device, size, wgpu::BufferUsages::MAP_READ | wgpu::BufferUsages::COPY_DST)
    }

    /// Waits for a callback that follows all submitted work, and says whether it succeeded.
    async fn wait(&self, mut signal: oneshot::Receiver<bool>) -> Result<(), DeviceError> {
        self.recording.borrow_mut().unawaited_work = 0;
        self.faults.collect().await;
        let succeeded = if cfg!(target_arch = "wasm32") {
            signal.await == Ok(true)
        } else {
            // Native callbacks run only inside `poll`, which panics if the driver loses the device meanwhile.
            let poll = std::panic::AssertUnwindSafe(|| self.device.poll(wgpu::PollType::wait_indefinitely()));
            matches!(std::panic::catch_unwind(poll), Ok(Ok(_))) && signal.try_recv() == Ok(Some(true))
        };
        if !succeeded {
            // The cause may be on its way still.
            self.faults.collect().await;
            self.faults.known()?;
            self.faults.record(DeviceError::Lost("it stopped answering".into()));
        }
        self.faults.known()
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // Frees the memory now, rather than when a browser's garbage collector runs.
        self.destroy();
    }
}
