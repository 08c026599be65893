//! What the App posts: each check's result, the one comment, and remarks on lines.
//!
//! An analysis becomes a [`CheckResult`] once, as finished text within GitHub's limits. It is stored, so that any
//! process can publish it, and publish it again.

pub mod answers;
mod guard;
mod inline_comment;
mod notices;
mod proved;
mod result;
mod scan;
mod scope;
mod summary;

pub use guard::{guard, proved};
pub use inline_comment::InlineComment;
pub use notices::{
    REFUSED, awaits_approval, cannot_execute, closed, failed, first_release, not_set_up, skipped, superseded,
};
pub use result::{Annotation, Check, CheckResult, Conclusion, Level, Progress};
pub use scan::scan;
pub use scope::scope;
pub use summary::Summary;
