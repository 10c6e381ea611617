//! Buffered sends.
