use std::path::Path;
use std::sync::atomic::AtomicBool;

use gix::progress::Discard;
use gix::worktree::stack::state::attributes::Source;

use super::error::During;
use super::{RepoError, Snapshot};

impl Snapshot {
    /// Writes the files into an empty folder. Submodules stay empty, and LFS files stay pointers.
    pub fn check_out(&self, folder: &Path) -> Result<(), RepoError> {
        let git = self.repository().local();
        let mut index = git.index_from_tree(&self.repository().tree_of(self.commit())?).during("list the files")?;
        let mut options = git.checkout_options(Source::IdMapping).during("check out a commit")?;
        options.destination_is_initially_empty = true;
        options.filters.options_mut().drivers.clear();
        let objects = git.objects.clone().into_arc().during("check out a commit")?;
        let interrupt = AtomicBool::new(false);
        let outcome =
            gix::worktree::state::checkout(&mut index, folder, objects, &Discard, &Discard, &interrupt, options)
                .during("check out a commit")?;
        let collisions = outcome.collisions.iter().map(|clash| (&clash.path, clash.error_kind.to_string()));
        match collisions.chain(outcome.errors.iter().map(|failed| (&failed.path, failed.error.to_string()))).next() {
            Some((path, cause)) => Err(RepoError::Checkout { path: path.to_string(), cause }),
            None => Ok(()),
        }
    }
}
