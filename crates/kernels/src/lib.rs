//! The transformer's operations behind one trait, in WGSL and in SIMD.
