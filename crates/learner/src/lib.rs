//! The loop from reactions to new versions of the model.
