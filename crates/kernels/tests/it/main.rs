//! Every backend against a plain f64 oracle, and the GPU's handling of memory and faults.

/// Makes a test of each generic check for each form of the GPU, and for the CPU's instruction sets.
macro_rules! on_every_backend {
    ($($check:ident),* $(,)?) => {$(
        mod $check {
            use thumbwheel_kernels::{Cpu, Form};

            #[test]
            fn gpu_barrier_free() {
                super::$check(&crate::support::gpu(Form::BarrierFree));
            }

            #[test]
            fn gpu_cooperative() {
                super::$check(&crate::support::gpu(Form::Cooperative));
            }

            #[test]
            fn gpu_extended() {
                super::$check(&crate::support::gpu(Form::Extended));
            }

            #[test]
            fn cpu() {
                for cpu in Cpu::every_instruction_set() {
                    println!("instruction set: {}", cpu.instruction_set());
                    super::$check(&cpu);
                }
            }
        }
    )*};
}

mod attention;
mod device;
mod head;
mod linear;
mod profile;
mod rows;
mod sampling;
mod support;
mod table;
