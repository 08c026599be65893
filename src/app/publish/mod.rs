//! Each publisher reads what GitHub shows, and writes only the difference from what it should show. So a write whose
//! response was lost is not repeated.

pub mod checks;
pub mod inline_comments;
pub mod summary;

use crate::github::Button;

pub const ALLOW_BUTTON: Button =
    Button { label: "Run the tests", description: "Let this commit run in the sandbox", identifier: "allow" };
