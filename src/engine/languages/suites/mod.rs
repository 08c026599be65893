//! Tests as they are written: their steps and assertions, and how to edit them.
