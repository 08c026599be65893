//! Bisections, analyses and areas at risk, for people and as JSON.

mod analysis;
mod bisection;
pub mod json;
mod risk;

pub use analysis::{document as analysis, notice};
pub use bisection::document as bisection;
pub use risk::document as risk;
