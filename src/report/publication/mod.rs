//! What the App posts: each check's result, the summary comment, and inline comments.
//!
//! An analysis is rendered once into a [`CheckResult`], within GitHub's size limits. The result is stored, so that any
//! process can publish or republish it.

pub mod answers;
mod guard;
mod inline_comment;
mod notices;
mod proved;
mod result;
mod scan;
mod scope;
mod summary;
mod survivors;

pub use guard::{blamed_lines, first_failure, guard, proved};
pub use inline_comment::InlineComment;
pub use notices::{
    REFUSED, awaits_approval, cannot_execute, closed, failed, first_release, not_set_up, skipped, superseded,
};
pub use result::{Annotation, Check, CheckResult, Conclusion, Level, Progress};
pub use scan::scan;
pub use scope::scope;
pub use summary::Summary;
pub use survivors::with_survivors;
