//! A change's scope, for people and as JSON.

mod json;
mod page;
mod wording;

pub use json::json;
pub use page::{annotations, document, headline, summary};
