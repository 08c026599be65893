//! What was imported, and what history says about each test.

pub mod attention;
pub mod html;
pub mod import;
pub mod show;
