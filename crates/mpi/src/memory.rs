//! Memory that programs ask us for.
