//! Reward heads fitted from reactions.
