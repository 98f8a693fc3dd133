//! Times laps of dispatches: by timestamp queries where the device has them, else by waiting for each lap.
//!
//! A browser cannot wait in the middle of recording. So while timing is on, commands stay unsubmitted until the next
//! read or settling.

use web_time::Instant;

use super::{Command, MOST_COMMANDS, Stream};
use crate::gpu::memory::create_buffer;
use crate::gpu::shaders::Kernel;
use crate::{DeviceError, KernelTime};

/// What a dispatch does, for a profile.
#[derive(Clone, Copy)]
pub struct Work {
    pub shape: Shape,
    pub bytes: u64,
    pub multiply_adds: u64,
}

#[derive(Clone, Copy)]
pub enum Shape {
    Any,
    Product { rows: usize, inputs: usize, outputs: usize },
    Attention { rows: usize, slots: usize },
}

impl Work {
    pub fn moving(bytes: u64) -> Work {
        Work { shape: Shape::Any, bytes, multiply_adds: 0 }
    }

    fn lap(&self, kernel: Kernel) -> KernelTime {
        // Counts that vary from call to call are rounded up, so that a profile has few lines.
        let about = |count: usize| if count == 1 { "1".into() } else { format!("≤{}", count.next_power_of_two()) };
        let shape = match self.shape {
            Shape::Any => String::new(),
            Shape::Product { rows, inputs, outputs } => format!(" {} × {inputs}→{outputs}", about(rows)),
            Shape::Attention { rows, slots } => format!(" {} × {} slots", about(rows), about(slots)),
        };
        let name = format!("{}{shape}, {}", kernel.name(), kernel.form_name());
        KernelTime { name, calls: 1, seconds: 0.0, bytes: self.bytes, flops: 2 * self.multiply_adds }
    }
}

pub struct Clock {
    queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
}

pub struct Timing {
    /// Otherwise a lap lasts until the next is begun.
    each_dispatch: bool,
    next: Option<KernelTime>,
    /// By name, in the order of first use.
    totals: Vec<KernelTime>,
}

impl Timing {
    /// The lap that this dispatch begins, if it begins one.
    pub fn lap_for(&mut self, kernel: Kernel, work: Work) -> Option<KernelTime> {
        if self.each_dispatch { Some(work.lap(kernel)) } else { self.next.take() }
    }

    fn add(&mut self, lap: KernelTime) {
        let Some(total) = self.totals.iter_mut().find(|total| total.name == lap.name) else {
            return self.totals.push(lap);
        };
        total.calls += lap.calls;
        total.seconds += lap.seconds;
        total.bytes += lap.bytes;
        total.flops += lap.flops;
    }
}

impl Stream {
    pub fn start_profile(&self) {
        self.start_timing(true);
    }

    pub fn start_laps(&self) {
        self.start_timing(false);
    }

    fn start_timing(&self, each_dispatch: bool) {
        self.submit_dispatches();
        self.timing.replace(Some(Timing { each_dispatch, next: None, totals: Vec::new() }));
    }

    /// Made once, since Metal allows few query sets.
    fn clock(&self) -> Option<&Clock> {
        let create = || {
            let count = 2 * MOST_COMMANDS;
            let queries = wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: count as u32 };
            let usage = wgpu::BufferUsages::QUERY_RESOLVE | wgpu::BufferUsages::COPY_SRC;
            let resolved = create_buffer(&self.device, count * size_of::<u64>(), usage);
            Clock { queries: self.device.create_query_set(&queries), resolved }
        };
        self.device.features().contains(wgpu::Features::TIMESTAMP_QUERY).then(|| self.clock.get_or_init(create))
    }

    pub fn begin_lap(&self, name: String) {
        if let Some(timing) = &mut *self.timing.borrow_mut() {
            timing.next = Some(KernelTime { name, calls: 1, ..Default::default() });
        }
    }

    pub async fn finish_timing(&self) -> Result<Vec<KernelTime>, DeviceError> {
        let outcome = self.run_laps().await;
        let timing = self.timing.take();
        outcome.map(|()| timing.map_or(Vec::new(), |timing| timing.totals))
    }

    /// While timing, runs all that is recorded.
    pub(super) async fn run_laps(&self) -> Result<(), DeviceError> {
        if self.timing.borrow().is_none() {
            return Ok(());
        }
        let clock = self.clock();
        if clock.is_none() {
            self.drain().await?;
        }
        loop {
            let commands = self.take_laps(if clock.is_some() { MOST_COMMANDS } else { 1 });
            if commands.is_empty() {
                return Ok(());
            }
            let times = self.time(&commands, clock).await?;
            if let Some(timing) = &mut *self.timing.borrow_mut() {
                let laps = commands.into_iter().filter_map(|command| command.lap);
                laps.zip(times).for_each(|(lap, seconds)| timing.add(KernelTime { seconds, ..lap }));
            }
        }
    }

    /// The oldest laps, as many as fit a submission.
    fn take_laps(&self, most: usize) -> Vec<Command> {
        let commands = &mut self.recording.borrow_mut().commands;
        let mut count = 0;
        for lap in commands.chunk_by(Command::continues).take(most) {
            assert!(lap.len() <= MOST_COMMANDS, "a lap of {} dispatches", lap.len());
            if count + lap.len() > MOST_COMMANDS {
                break;
            }
            count += lap.len();
        }
        commands.drain(..count).collect()
    }

    /// The seconds of each lap.
    async fn time(&self, commands: &[Command], clock: Option<&Clock>) -> Result<Vec<f64>, DeviceError> {
        let laps = commands.chunk_by(Command::continues).count();
        #[cfg(test)]
        if self.laps_are_free.get() {
            return self.drain().await.map(|()| vec![0.0; laps]);
        }
        let Some(Clock { queries, resolved }) = clock else {
            let start = Instant::now();
            self.send(commands, None, |_| {});
            self.drain().await?;
            return Ok(vec![start.elapsed().as_secs_f64()]);
        };
        let bytes = (2 * laps * size_of::<u64>()) as u64;
        let staging = self.staging(bytes as usize);
        self.send(commands, Some(queries), |encoder| {
            encoder.resolve_query_set(queries, 0..2 * laps as u32, resolved, 0);
            encoder.copy_buffer_to_buffer(resolved, 0, &staging, 0, bytes);
        });
        let seconds_per_tick = f64::from(self.queue.get_timestamp_period()) * 1e-9;
        let ticks: Vec<[u64; 2]> = self.fetch(staging, bytes).await?;
        // WebGPU lets a counter be reset at any time.
        Ok(ticks.iter().map(|[start, end]| end.saturating_sub(*start) as f64 * seconds_per_tick).collect())
    }
}
