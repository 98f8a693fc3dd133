//! Parity of every backend with transformers, PEFT and each other.
