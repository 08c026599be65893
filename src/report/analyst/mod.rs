//! Bisections, analyses and areas at risk, for people and as JSON.

mod analysis;
mod bisection;
pub mod json;
mod register;
mod risk;

pub use analysis::{NoticeSection, document as analysis, notice};
pub use bisection::{culprit, document as bisection};
pub(super) use bisection::{fix_verdict, place};
pub use register::{Filing, body as proposal, title as proposal_title};
pub use risk::document as risk;
