//! Pipelines, compiled when first used, and the bind groups that go with them.

use std::collections::HashMap;

use super::memory::{Allocation, create_buffer};
use super::shaders::Kernel;

/// Bytes of parameters for one dispatch: WebGPU's default alignment for a dynamic offset.
pub const PARAMS_BYTES: usize = 256;
/// Parameters are at binding 0, what is read from 1 on, and what is written from here on.
const FIRST_WRITTEN: usize = 8;
const MAX_BIND_GROUPS: usize = 8192;

/// How many buffers a kernel reads, and how many it writes.
type Arity = (usize, usize);
/// The id of the buffer at each binding, or zero.
type BufferIds = [u64; FIRST_WRITTEN + 4];

pub struct Pipelines {
    device: wgpu::Device,
    params: wgpu::Buffer,
    /// Bound in place of an optional input.
    placeholder: wgpu::Buffer,
    layouts: HashMap<Arity, wgpu::BindGroupLayout>,
    compiled: HashMap<Kernel, wgpu::ComputePipeline>,
    bind_groups: HashMap<(Arity, BufferIds), wgpu::BindGroup>,
    /// A replacement in every shader's text, which plays a driver that computes wrong values.
    #[cfg(test)]
    pub miscompile: Option<(&'static str, &'static str)>,
}

impl Pipelines {
    pub fn new(device: &wgpu::Device, params: &wgpu::Buffer) -> Pipelines {
        Pipelines {
            device: device.clone(),
            params: params.clone(),
            placeholder: create_buffer(device, 1024, wgpu::BufferUsages::STORAGE),
            layouts: HashMap::new(),
            compiled: HashMap::new(),
            bind_groups: HashMap::new(),
            #[cfg(test)]
            miscompile: None,
        }
    }

    fn layout(&mut self, (reads, writes): Arity) -> wgpu::BindGroupLayout {
        let entry = |binding: usize| wgpu::BindGroupLayoutEntry {
            binding: binding as u32,
            visibility: wgpu::ShaderStages::COMPUTE,
            ty: wgpu::BindingType::Buffer {
                ty: match binding {
                    0 => wgpu::BufferBindingType::Uniform,
                    _ => wgpu::BufferBindingType::Storage { read_only: binding < FIRST_WRITTEN },
                },
                has_dynamic_offset: binding == 0,
                min_binding_size: None,
            },
            count: None,
        };
        let create = || {
            let entries: Vec<_> = (0..=reads).chain(FIRST_WRITTEN..FIRST_WRITTEN + writes).map(entry).collect();
            self.device.create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries })
        };
        self.layouts.entry((reads, writes)).or_insert_with(create).clone()
    }

    /// A kernel has the same arity at every call.
    pub fn pipeline(&mut self, kernel: Kernel, arity: Arity) -> wgpu::ComputePipeline {
        if let Some(pipeline) = self.compiled.get(&kernel) {
            return pipeline.clone();
        }
        let source = kernel.source();
        #[cfg(test)]
        let source = self.miscompile.iter().fold(source, |source, (right, wrong)| source.replace(right, wrong));

        // wgpu's web backend panics on seeing an internal error. Left unread in this scope, the error comes back as
        // one of validation when the pipeline is used.
        let _unread = self.device.push_error_scope(wgpu::ErrorFilter::Internal);
        let label = format!("{kernel:?}");
        let module = self.device.create_shader_module(wgpu::ShaderModuleDescriptor {
            label: Some(&label),
            source: wgpu::ShaderSource::Wgsl(source.into()),
        });
        let bindings = self.layout(arity);
        let layout = self.device.create_pipeline_layout(&wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts: &[Some(&bindings)],
            immediate_size: 0,
        });
        let pipeline = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(&label),
            layout: Some(&layout),
            module: &module,
            entry_point: Some("main"),
            compilation_options: wgpu::PipelineCompilationOptions {
                constants: &[],
                zero_initialize_workgroup_memory: false,
            },
            cache: None,
        });
        self.compiled.insert(kernel, pipeline.clone());
        pipeline
    }

    pub fn bind_group(&mut self, reads: &[Option<&Allocation>], writes: &[&Allocation]) -> wgpu::BindGroup {
        let arity = (reads.len(), writes.len());
        let bound = || (1..).zip(reads.iter().copied()).chain((FIRST_WRITTEN..).zip(writes.iter().copied().map(Some)));
        let mut ids = BufferIds::default();
        for (binding, allocation) in bound() {
            ids[binding] = allocation.map_or(0, |allocation| allocation.id);
        }
        if let Some(group) = self.bind_groups.get(&(arity, ids)) {
            return group.clone();
        }

        let layout = self.layout(arity);
        let params =
            wgpu::BufferBinding { buffer: &self.params, offset: 0, size: wgpu::BufferSize::new(PARAMS_BYTES as u64) };
        let mut entries = vec![wgpu::BindGroupEntry { binding: 0, resource: wgpu::BindingResource::Buffer(params) }];
        entries.extend(bound().map(|(binding, allocation)| wgpu::BindGroupEntry {
            binding: binding as u32,
            resource: allocation.map_or(&self.placeholder, |allocation| &allocation.buffer).as_entire_binding(),
        }));
        let group = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &layout,
            entries: &entries,
        });
        if self.bind_groups.len() >= MAX_BIND_GROUPS {
            self.bind_groups.clear();
        }
        self.bind_groups.insert((arity, ids), group.clone());
        group
    }

    pub fn forget_buffers(&mut self, destroyed: &[u64]) {
        if !destroyed.is_empty() {
            self.bind_groups.retain(|(_, ids), _| !ids.iter().any(|id| destroyed.contains(id)));
        }
    }
}
