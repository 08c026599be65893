use super::Repository;
use crate::engine::model::CommitId;

impl Repository {
    /// The default branch if it contains the commit, or else the checked-out branch if that does.
    pub fn branch_holding(&self, commit: CommitId) -> Option<String> {
        let git = self.local();
        let default = self.default_base().ok().map(|(name, _)| name);
        default.into_iter().chain(["HEAD"]).find_map(|name| {
            let tip = self.resolve(name).ok()?;
            (tip == commit || self.merge_base(tip, commit).ok()? == commit).then_some(())?;
            let reference = git.find_reference(name).ok()?;
            let target = reference.target();
            let branch = target.try_name().unwrap_or(reference.name()).as_bstr().to_string();
            Some(branch.strip_prefix("refs/heads/").or(branch.strip_prefix("refs/remotes/origin/"))?.to_owned())
        })
    }
}
