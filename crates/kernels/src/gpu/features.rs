//! Asks for the optional features that speed things up.

/// What a device was granted.
#[derive(Clone, Copy, Debug)]
pub struct Features {
    pub subgroups: bool,
    pub f16: bool,
}

pub const WANTED: wgpu::Features =
    wgpu::Features::SUBGROUP.union(wgpu::Features::SHADER_F16).union(wgpu::Features::TIMESTAMP_QUERY);

/// Opens a device at the default limits, with those of `wanted` that the adapter has.
pub async fn request_device(
    adapter: &wgpu::Adapter,
    wanted: wgpu::Features,
) -> Result<(wgpu::Device, wgpu::Queue, Features), wgpu::RequestDeviceError> {
    let descriptor = wgpu::DeviceDescriptor { required_features: adapter.features() & wanted, ..Default::default() };
    let request = || adapter.request_device(&descriptor);
    #[cfg(target_arch = "wasm32")]
    let request = || if wanted.contains(wgpu::Features::SUBGROUP) { web::with_subgroups(request) } else { request() };
    let (device, queue) = request().await?;

    #[cfg(target_arch = "wasm32")]
    let subgroups = device.as_webgpu().is_some_and(|device| web::has_subgroups(device));
    #[cfg(not(target_arch = "wasm32"))]
    let subgroups = device.features().contains(wgpu::Features::SUBGROUP);
    let features = Features { subgroups, f16: device.features().contains(wgpu::Features::SHADER_F16) };
    Ok((device, queue, features))
}

/// wgpu 30 neither reports nor requests `subgroups` in a browser, though it passes shaders through unread.
#[cfg(target_arch = "wasm32")]
mod web {
    use js_sys::{Array, Function, Object, Proxy, Reflect};
    use wasm_bindgen::prelude::*;

    const SUBGROUPS: &str = "subgroups";

    fn get(object: &JsValue, key: &str) -> JsValue {
        Reflect::get(object, &key.into()).unwrap_or(JsValue::UNDEFINED)
    }

    /// Of a `GPUAdapter` or a `GPUDevice`.
    pub fn has_subgroups(owner: &JsValue) -> bool {
        let features = get(owner, "features");
        let has = get(&features, "has").dyn_into::<Function>();
        has.and_then(|has| has.call1(&features, &SUBGROUPS.into())).is_ok_and(|answer| answer.is_truthy())
    }

    /// Adds the feature to the call of `requestDevice` that `request` makes. Nothing else can run before the method
    /// is put back. If it cannot be replaced, the device just lacks the feature.
    pub fn with_subgroups<T>(request: impl FnOnce() -> T) -> T {
        let prototype = get(&get(&js_sys::global(), "GPUAdapter"), "prototype");
        let original = get(&prototype, "requestDevice");
        if !original.is_function() {
            return request();
        }
        type Trap = dyn Fn(Function, JsValue, Array) -> Result<JsValue, JsValue>;
        let apply = Closure::<Trap>::new(|method: Function, adapter: JsValue, arguments: Array| {
            if has_subgroups(&adapter) {
                get(&arguments.get(0), "requiredFeatures").dyn_into::<Array>()?.push(&SUBGROUPS.into());
            }
            method.apply(&adapter, &arguments)
        });
        let handler = Object::new();
        _ = Reflect::set(&handler, &"apply".into(), apply.as_ref());
        _ = Reflect::set(&prototype, &"requestDevice".into(), &Proxy::new(&original, &handler));
        let requested = request();
        _ = Reflect::set(&prototype, &"requestDevice".into(), &original);
        requested
    }
}
