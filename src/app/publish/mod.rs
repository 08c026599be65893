//! Each of these reads what stands on GitHub, and writes the difference to what should. So a write whose answer was
//! lost is found, and not made again.

pub mod checks;
pub mod inline_comments;
pub mod summary;

use crate::github::Button;

pub const ALLOW_BUTTON: Button =
    Button { label: "Run the tests", description: "Let this commit run in the sandbox", identifier: "allow" };
