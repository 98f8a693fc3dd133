//! Losses and advantages as Burn functions of token log-probs.
