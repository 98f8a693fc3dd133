//! Chooses a device, and streams a published checkpoint onto it.

pub(crate) mod checkpoint;
pub(crate) mod stream;

use std::rc::Rc;

use thumbwheel_kernels::{Cpu, DeviceError, Gpu, Kernels, Precision};

use self::checkpoint::Checkpoint;
use self::stream::SafetensorsStream;
use crate::engine::{Budgets, Engine};
use crate::{ModelConfig, Policy, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Backend {
    /// The GPU if there is a real one that computes rightly, else the CPU.
    Auto,
    Gpu,
    Cpu,
}

enum Target {
    Gpu(Box<Checkpoint<Gpu>>),
    Cpu(Box<Checkpoint<Cpu>>),
}

pub struct Loader {
    config: ModelConfig,
    target: Target,
    reason: String,
    /// None between files.
    file: Option<SafetensorsStream>,
}

async fn open_gpu(accept_software: bool, precision: Precision) -> Result<Gpu, DeviceError> {
    let gpu = Gpu::open().await?;
    if gpu.is_software() && !accept_software {
        let cause = format!("the only GPU, {}, is simulated in software and would be slower", gpu.description());
        return Err(DeviceError::Unavailable(cause));
    }
    gpu.choose_forms(precision).await?;
    Ok(gpu)
}

impl Loader {
    pub async fn open(config: ModelConfig, backend: Backend, precision: Precision) -> Result<Self> {
        let gpu = match backend {
            Backend::Gpu => Ok(open_gpu(true, precision).await?),
            Backend::Auto => open_gpu(false, precision).await.map_err(|error| match error {
                DeviceError::Unavailable(cause) => format!("because {cause}"),
                fault => format!("because {fault}"),
            }),
            Backend::Cpu => Err("as you asked".to_owned()),
        };
        let (target, reason) = match gpu {
            Ok(gpu) => {
                let why = if backend == Backend::Gpu { "as you asked" } else { "which passed its self-test" };
                let reason = format!("Running on the GPU ({}), {why}.", gpu.description());
                (Target::Gpu(Box::new(Checkpoint::new(gpu, &config, precision))), reason)
            }
            Err(why) => {
                let cpu = Cpu::new();
                let reason = format!("Running on the CPU with {}, {why}.", cpu.instruction_set());
                (Target::Cpu(Box::new(Checkpoint::new(cpu, &config, precision))), reason)
            }
        };
        Ok(Self { config, target, reason, file: None })
    }

    pub fn backend(&self) -> &'static str {
        match self.target {
            Target::Gpu(_) => "gpu",
            Target::Cpu(_) => "cpu",
        }
    }

    /// For the user: which device, and why.
    pub fn reason(&self) -> &str {
        &self.reason
    }

    /// The next bytes of a safetensors file, in chunks of any size.
    pub async fn push(&mut self, bytes: &[u8]) -> Result<()> {
        // A GPU stages what it is sent, so it must catch up now and then.
        for bytes in bytes.chunks(8 << 20) {
            let file = self.file.get_or_insert_default();
            match &mut self.target {
                Target::Cpu(checkpoint) => file.push(bytes, checkpoint.as_mut())?,
                Target::Gpu(checkpoint) => {
                    file.push(bytes, checkpoint.as_mut())?;
                    checkpoint.kernels.settle().await?;
                }
            }
        }
        Ok(())
    }

    /// After this, [`Self::push`] starts another shard.
    pub fn end_file(&mut self) -> Result<()> {
        self.file.take().unwrap_or_default().end()
    }

    pub async fn finish(self) -> Result<Rc<dyn Policy>> {
        let backend = self.backend();
        self.file.map_or(Ok(()), SafetensorsStream::end)?;
        match self.target {
            Target::Gpu(checkpoint) => start(backend, *checkpoint, self.config).await,
            Target::Cpu(checkpoint) => start(backend, *checkpoint, self.config).await,
        }
    }
}

async fn start<K: Kernels>(
    backend: &'static str,
    checkpoint: Checkpoint<K>,
    config: ModelConfig,
) -> Result<Rc<dyn Policy>> {
    let (kernels, weights) = checkpoint.finish(&config)?;
    // An allocation that failed shows at a read: better here than at the first reply.
    kernels.read(&[&weights.final_norm]).await?;
    let budgets = Budgets::new(kernels.grain());
    Ok(Rc::new(Engine::new(backend, kernels, config, weights, budgets)))
}
