//! Replies, reactions and their log.
