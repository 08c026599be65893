//! All database queries that workflows can make. Each query is a serialisable value, so that another process can send
//! it, and is limited to the repository of the `Storage` that runs it.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::{Place, Storage};
use crate::engine::analyst::register::Entry;
use crate::engine::curator::Ruling;
use crate::engine::guard::Quarantine;
use crate::engine::history::ancestry::Visit;
use crate::engine::history::{JobRun, Names, PrunedRecord, ReportedCoverage};
use crate::engine::model::{CommitId, TestId};
use crate::store::OpenProposal;
use crate::store::history::Additions;
use crate::store::maps::PackedMap;
use crate::workflow::WorkflowError;

/// Declares each query once: as a variant of `Query`, as a method of `Storage`, and as an arm of `Storage::answer`.
macro_rules! queries {
    ($(
        $access:ident $name:ident($($argument:ident: $type:ty),*) -> $output:ty = |$store:ident, $key:ident| $body:expr;
    )*) => {
        #[derive(Serialize, Deserialize)]
        #[expect(non_camel_case_types, clippy::large_enum_variant, reason = "each is named as its method, and is brief")]
        pub enum Query {
            $($name { $($argument: $type),* },)*
        }

        impl Storage {
            $(pub(in crate::workflow) fn $name(&self, $($argument: $type),*) -> Result<$output, WorkflowError> {
                match &self.place {
                    Place::Remote(ask) => decode(&ask(Query::$name { $($argument),* })?),
                    _ => self.$access(async |$store, $key| $body.await),
                }
            })*

            /// Runs a query from another process, and returns its result as JSON.
            pub fn answer(&self, query: Query) -> Result<Vec<u8>, WorkflowError> {
                match query {
                    $(Query::$name { $($argument),* } => Ok(encode(&self.$name($($argument),*)?)),)*
                }
            }
        }
    };
}

queries! {
    read job_runs() -> Vec<JobRun> = |store, key| store.history_job_runs(key);
    read job_runs_at(commit: CommitId) -> Vec<JobRun> = |store, key| store.history_job_runs_at(key, commit);
    read pruned_history() -> Vec<PrunedRecord> = |store, key| store.pruned_history(key);
    read test_names() -> Names = |store, key| store.history_names(key);
    read sources(run: String) -> Vec<String> = |store, key| store.history_sources(key, &run);
    read visits(position: i64) -> Vec<Visit> = |store, key| store.history_visits(key, position);
    read has_suite(suite: String) -> bool = |store, key| store.history_has_suite(key, &suite);
    read commit_after(branch: String, position: i64) -> Option<CommitId> =
        |store, key| store.history_commit_after(key, &branch, position);
    write add_history_if_unchanged(run: String, suite: String, seen: (usize, usize), added: Additions) -> bool =
        |store, key| async {
            let mut is_unchanged = true;
            let additions = |names: &Names, sources: &[String]| {
                is_unchanged = (names.count(), sources.len()) == seen;
                if is_unchanged { added } else { Additions::default() }
            };
            store.add_history(key, &run, &suite, additions).await.map(|()| is_unchanged)
        };
    read line_coverage(commit: CommitId) -> Vec<ReportedCoverage> = |store, key| store.line_coverage(key, commit);
    write add_line_coverage(coverage: ReportedCoverage) -> bool = |store, key| store.add_line_coverage(key, &coverage);

    read mapped_commits() -> Vec<CommitId> = |store, key| store.mapped_commits(key);
    read map(commit: CommitId) -> Option<PackedMap> = |store, key| store.map(key, commit);
    write save_map(map: PackedMap) -> () = |store, key| store.save_map(key, &map);
    read selection_misses() -> (usize, usize) = |store, key| store.selection_misses(key);
    write record_selection_trials(base: CommitId, trials: Vec<(TestId, bool)>) -> () =
        |store, key| store.record_selection_trials(key, base, &trials);

    read regressions() -> Vec<Entry> = |store, key| store.regressions(key);
    write register_regression(entry: Entry, taken: u32) -> Entry = |store, key| store.register_regression(key, &entry, taken);
    write save_regression(former: Entry, entry: Entry) -> () = |store, key| store.save_regression(key, &former, &entry);

    read rulings() -> Vec<Ruling> = |store, key| store.rulings(key);
    read open_proposals() -> Vec<OpenProposal> = |store, key| store.open_proposals(key);
    read quarantine() -> Vec<Quarantine> = |store, key| store.quarantine(key);
}

impl Storage {
    /// Passes the known names and the run's sources so far to `work`, and stores all of its additions or none. `work`
    /// is called again if another import came between.
    pub(in crate::workflow) fn add_history(
        &self,
        run: &str,
        suite: &str,
        mut work: impl FnMut(&Names, &[String]) -> Additions,
    ) -> Result<(), WorkflowError> {
        if !matches!(self.place, Place::Remote(_)) {
            return self.write(async |store, key| store.add_history(key, run, suite, work).await);
        }
        loop {
            let (names, sources) = (self.test_names()?, self.sources(run.to_owned())?);
            let seen = (names.count(), sources.len());
            if self.add_history_if_unchanged(run.to_owned(), suite.to_owned(), seen, work(&names, &sources))? {
                return Ok(());
            }
        }
    }
}

fn encode(answer: &impl Serialize) -> Vec<u8> {
    serde_json::to_vec(answer).expect("stored data is plain data")
}

fn decode<T: DeserializeOwned>(answer: &[u8]) -> Result<T, WorkflowError> {
    serde_json::from_slice(answer).map_err(|cause| WorkflowError::Unavailable(cause.into()))
}
