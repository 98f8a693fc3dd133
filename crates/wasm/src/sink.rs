//! Where a checkpoint's bytes go: to our own engine or, in a build that has it, to Burn.

use std::rc::Rc;

use thumbwheel_model::{Backend, Error, Loader, ModelConfig, Policy, Precision, Result};

pub enum Sink {
    Engine(Box<Loader>),
    /// Burn takes whole files. The last of `shards` is the one that is arriving.
    #[cfg(feature = "burn")]
    Burn {
        device: Box<thumbwheel_reference::Opened>,
        config: Box<ModelConfig>,
        shards: Vec<Vec<u8>>,
    },
}

impl Sink {
    pub async fn open(config: ModelConfig, backend: &str, precision: Precision) -> Result<Self> {
        let backend = match backend {
            "auto" => Backend::Auto,
            "gpu" => Backend::Gpu,
            "cpu" => Backend::Cpu,
            #[cfg(feature = "burn")]
            "burn" => {
                let device = Box::new(thumbwheel_reference::BurnDevice::Wgpu.open().await?);
                return Ok(Self::Burn { device, config: Box::new(config), shards: vec![Vec::new()] });
            }
            other => return Err(Error::InvalidInput(format!("this build has no backend {other:?}"))),
        };
        Ok(Self::Engine(Box::new(Loader::open(config, backend, precision).await?)))
    }

    pub fn backend(&self) -> &'static str {
        match self {
            Self::Engine(loader) => loader.backend(),
            #[cfg(feature = "burn")]
            Self::Burn { .. } => "burn",
        }
    }

    pub fn reason(&self) -> String {
        match self {
            Self::Engine(loader) => loader.reason().into(),
            #[cfg(feature = "burn")]
            Self::Burn { device, .. } => format!("Running on the GPU ({}), as you asked.", device.hardware.name),
        }
    }

    pub async fn push(&mut self, bytes: &[u8]) -> Result<()> {
        match self {
            Self::Engine(loader) => loader.push(bytes).await,
            #[cfg(feature = "burn")]
            Self::Burn { shards, .. } => {
                let shard = shards.last_mut().expect("a shard is always open");
                let full = |_| thumbwheel_model::DeviceError::OutOfMemory("Burn holds the model's files whole".into());
                shard.try_reserve(bytes.len()).map_err(full)?;
                shard.extend_from_slice(bytes);
                Ok(())
            }
        }
    }

    pub fn end_file(&mut self) -> Result<()> {
        match self {
            Self::Engine(loader) => loader.end_file(),
            #[cfg(feature = "burn")]
            Self::Burn { shards, .. } => {
                shards.push(Vec::new());
                Ok(())
            }
        }
    }

    pub async fn finish(self) -> Result<Rc<dyn Policy>> {
        match self {
            Self::Engine(loader) => loader.finish().await,
            #[cfg(feature = "burn")]
            Self::Burn { device, config, shards } => {
                let files: Vec<&[u8]> = shards.iter().map(Vec::as_slice).filter(|shard| !shard.is_empty()).collect();
                device.load(*config, &files)
            }
        }
    }
}
