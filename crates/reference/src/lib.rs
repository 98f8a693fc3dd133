//! The transformer in plain Burn, and the pocket model's pre-trainer.
