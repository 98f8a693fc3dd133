//! Turns every way in which wgpu reports trouble into one [`DeviceError`].

use std::cell::RefCell;
use std::collections::VecDeque;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::DeviceError;

/// The fault that explains most. It stays: after one, any buffer may hold anything.
#[derive(Clone, Default)]
struct Cause(Arc<Mutex<Option<DeviceError>>>);

impl Cause {
    fn lock(&self) -> MutexGuard<'_, Option<DeviceError>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn record(&self, error: DeviceError) {
        // A lost device or a failed allocation makes later calls invalid, and those may be reported first.
        let rank = |error: &DeviceError| match error {
            DeviceError::OutOfMemory(_) => 2,
            DeviceError::Lost(_) => 1,
            _ => 0,
        };
        let mut cause = self.lock();
        if cause.as_ref().is_none_or(|known| rank(known) < rank(&error)) {
            *cause = Some(error);
        }
    }
}

fn explain(error: wgpu::Error) -> DeviceError {
    match error {
        wgpu::Error::OutOfMemory { .. } => DeviceError::OutOfMemory("the GPU has no room for another buffer".into()),
        wgpu::Error::Validation { description, .. } | wgpu::Error::Internal { description, .. } => {
            DeviceError::Failed(description)
        }
    }
}

type Verdicts = VecDeque<Pin<Box<dyn Future<Output = Option<wgpu::Error>>>>>;

pub struct Faults {
    device: wgpu::Device,
    cause: Cause,
    /// Always open. A browser may deliver an uncaptured error after the wrong numbers that came of it.
    scopes: RefCell<Vec<wgpu::ErrorScopeGuard>>,
    /// Closed scopes that nobody is waiting on.
    verdicts: RefCell<Verdicts>,
}

/// Hands back the verdicts that a dropped future did not get to.
struct Awaited<'a> {
    verdicts: Verdicts,
    home: &'a RefCell<Verdicts>,
}

impl Drop for Awaited<'_> {
    fn drop(&mut self) {
        self.home.borrow_mut().append(&mut self.verdicts);
    }
}

impl Faults {
    pub fn watch(device: &wgpu::Device) -> Faults {
        let cause = Cause::default();
        let (on_error, on_loss) = (cause.clone(), cause.clone());
        device.on_uncaptured_error(Arc::new(move |error| on_error.record(explain(error))));
        device.set_device_lost_callback(move |reason, message| {
            on_loss.record(DeviceError::Lost(match reason {
                wgpu::DeviceLostReason::Destroyed => "it was destroyed".into(),
                wgpu::DeviceLostReason::Unknown if message.is_empty() => "the driver gave no reason".into(),
                wgpu::DeviceLostReason::Unknown => message,
            }));
        });
        let faults = Faults { device: device.clone(), cause, scopes: RefCell::default(), verdicts: RefCell::default() };
        faults.open_scopes();
        faults
    }

    fn open_scopes(&self) {
        let filters = [wgpu::ErrorFilter::Validation, wgpu::ErrorFilter::OutOfMemory];
        self.scopes.borrow_mut().extend(filters.map(|filter| self.device.push_error_scope(filter)));
    }

    fn close_scopes(&self) {
        for scope in self.scopes.take().into_iter().rev() {
            self.verdicts.borrow_mut().push_back(Box::pin(scope.pop()));
        }
    }

    pub fn record(&self, error: DeviceError) {
        self.cause.record(error);
    }

    /// Forgets a refused shader or command. The device is none the worse for those.
    pub fn forgive(&self) {
        self.cause.lock().take_if(|cause| matches!(cause, DeviceError::Failed(_)));
    }

    /// What is known so far.
    pub fn known(&self) -> Result<(), DeviceError> {
        self.cause.lock().clone().map_or(Ok(()), Err)
    }

    /// Learns the outcome of every call made until now.
    pub async fn collect(&self) {
        self.close_scopes();
        self.open_scopes();
        let mut awaited = Awaited { verdicts: self.verdicts.take(), home: &self.verdicts };
        while let Some(verdict) = awaited.verdicts.front_mut() {
            if let Some(error) = verdict.await {
                self.record(explain(error));
            }
            awaited.verdicts.pop_front();
        }
    }
}

impl Drop for Faults {
    fn drop(&mut self) {
        // wgpu panics unless scopes close innermost first.
        self.close_scopes();
    }
}
