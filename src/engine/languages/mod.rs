//! The facts of one blob, and how files refer to each other, for each language.

pub mod facts;
pub mod go;
pub mod java;
pub mod javascript;
pub mod layout;
pub mod python;
pub mod routing;
pub mod rust;
