//! Describes a language's template engine to the index.

use serde::{Deserialize, Serialize};

use crate::engine::model::RepoPath;
use crate::engine::syntax::facts::Name;

/// Where a template engine keeps its templates, how they are parsed, and how code registers functions for use in them.
pub struct TemplateEngine {
    /// Identifies the cached results of `read`. Change it whenever `read` would give something else for the same text.
    pub cache_id: &'static str,
    pub read: fn(&str) -> Template,
    /// A template is loaded by its path below one of these folders. Each ends with a slash.
    pub folders: &'static [&'static str],
    /// Code that uses one of these members registers the functions that it names for use in templates.
    pub registering_members: &'static [Name],
    /// Whether a decorator, as written, registers its function for use in templates.
    pub is_registering_decorator: fn(&str) -> bool,
    /// Whether the file exists to define tags and filters.
    pub is_tag_library: fn(&RepoPath) -> bool,
    /// Base classes of views that derive the template name from the model name, each with the suffix that it appends.
    pub generic_views: &'static [(Name, &'static str)],
}

/// The names that one template refers to.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Template {
    /// Its strings that look like a file's name, as after `extends` and `include`.
    pub files: Vec<String>,
    /// Its tags, filters, tests and called functions.
    pub functions: Vec<Name>,
    pub members: Vec<Name>,
    /// The members that it queries, as in `author.books.all`.
    pub relations: Vec<Name>,
}
