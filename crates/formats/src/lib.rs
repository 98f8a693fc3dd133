//! Other tools' feedback files.
