//! Weights, tokenizer, chat template, LoRA, sampling, log-probs and their gradients.
