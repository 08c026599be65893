//! Small faults to seed into code.
