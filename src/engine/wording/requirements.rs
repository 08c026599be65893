//! Gaps in reading requirements and their ids.

use std::fmt::Display;

use super::phrases::and_more;
use crate::engine::model::{Gap, GapKind, Location, RepoPath};

const IDS_SHOWN: usize = 5;

/// What is wrong with the requirements, or could not be read.
pub enum RequirementGap<'a> {
    FileTooLarge { path: &'a RepoPath, limit_bytes: u64 },
    UnreadFile { path: &'a RepoPath, error: &'a dyn Display },
    DuplicateId { id: &'a str, first: &'a Location, again: &'a Location },
    InvalidIndex { path: &'a RepoPath, line: u32, cause: &'a str },
    UndeclaredIds { path: &'a RepoPath, mentions: &'a [(u32, &'a str)] },
    OutdatedLink { place: &'a Location, written: &'a str, declared: &'a str },
}

impl From<RequirementGap<'_>> for Gap {
    fn from(cause: RequirementGap) -> Self {
        match cause {
            RequirementGap::FileTooLarge { path, limit_bytes } => {
                let megabytes = limit_bytes >> 20;
                Gap::new(
                    GapKind::UnreadFile,
                    format!(
                        "`{path}` was not searched for ids: it is over {megabytes} MB. Split it, or raise \
                         `SPRAG_MAX_SOURCE_MB`."
                    ),
                )
            }
            RequirementGap::UnreadFile { path, error } => {
                Gap::new(GapKind::UnreadFile, format!("`{path}` was not searched for ids: {error}."))
            }
            RequirementGap::DuplicateId { id, first, again } => Gap::new(
                GapKind::DuplicateId,
                format!("`{id}` is declared at `{first}` and again at `{again}`. The first counts; rename one."),
            ),
            RequirementGap::InvalidIndex { path, line, cause } => {
                Gap::new(GapKind::InvalidIndex, format!("At `{path}:{line}`, {cause}."))
            }
            RequirementGap::UndeclaredIds { path, mentions } => {
                let shown = mentions.iter().take(IDS_SHOWN).map(|(line, id)| format!("`{id}` at `{path}:{line}`"));
                let places = shown.collect::<Vec<_>>().join(", ");
                let more = and_more(mentions.len().saturating_sub(IDS_SHOWN) + 1);
                Gap::new(
                    GapKind::UndeclaredId,
                    format!(
                        "The index names {places}{more}, and declares no such requirement. To declare one, begin a \
                         Markdown list item or heading with its id."
                    ),
                )
            }
            RequirementGap::OutdatedLink { place, written, declared } => Gap::new(
                GapKind::OutdatedLink,
                format!(
                    "`{place}` names `{written}`, but the index declares `{declared}`. Review it, and update the \
                     link."
                ),
            ),
        }
    }
}
