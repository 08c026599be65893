//! The flags of commands that execute code.
