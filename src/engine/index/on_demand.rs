//! Facts that are needed for only a few files. Each is computed on first use, and cached by blob id like other facts.

use std::sync::OnceLock;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Index, SymbolId};
use crate::engine::languages::CONVENTIONS;
use crate::engine::languages::caching::{self, CachingFacts};
use crate::engine::model::CacheKey;
use crate::engine::repo::RepoError;
use crate::engine::syntax::Unreadable;
use crate::engine::syntax::accesses::Accesses;
use crate::engine::syntax::details::Details;
use crate::engine::syntax::facts::FACTS_VERSION;
use crate::engine::syntax::layout::FileId;

/// The on-demand facts that have been computed for one blob so far.
#[derive(Default)]
pub(super) struct OnDemand {
    details: OnceLock<Result<Box<Details>, Unreadable>>,
    caching: OnceLock<Box<CachingFacts>>,
    accesses: OnceLock<Box<Accesses>>,
}

impl Index {
    /// The inner error says why the file could not be parsed. A file that is not source code has empty details.
    pub fn details(&self, file: FileId) -> Result<Result<&Details, Unreadable>, RepoError> {
        let slot = &self.parsed(file).on_demand.details;
        let details = match slot.get() {
            Some(details) => details,
            None => {
                let details = self.load_details(file)?.map(Box::new);
                slot.get_or_init(|| details)
            }
        };
        Ok(details.as_deref().map_err(|cause| *cause))
    }

    fn load_details(&self, file: FileId) -> Result<Result<Details, Unreadable>, RepoError> {
        let Some(grammar) = self.grammar(file) else { return Ok(Ok(Details::default())) };
        let key = self.key_of("details", SymbolId::module(file));
        if let Some(details) = self.cache.load(&key) {
            return Ok(Ok(details));
        }
        let text = self.source_text(file)?;
        let details = Details::read(grammar, &text, self.facts(file), CONVENTIONS.generator_keywords, self.limits);
        Ok(details.inspect(|details| self.cache.save(&key, details)))
    }

    pub(super) fn accesses(&self, file: FileId) -> &Accesses {
        self.parsed(file).on_demand.accesses.get_or_init(|| Box::new(self.facts(file).accesses.decode()))
    }

    pub fn caching(&self, file: FileId) -> Result<&CachingFacts, RepoError> {
        let slot = &self.parsed(file).on_demand.caching;
        if let Some(found) = slot.get() {
            return Ok(found);
        }
        let found =
            self.cached("caching", SymbolId::module(file), |text| CachingFacts::read(self.facts(file), text))?;
        Ok(slot.get_or_init(|| Box::new(found)))
    }

    /// Whether a function or class, used as a decorator or wrapper, caches results.
    pub fn keeps_a_result(&self, id: SymbolId) -> Result<bool, RepoError> {
        self.cached("wrappers", id, |text| caching::keeps_a_result(self.symbol(id).code(text)))
    }

    fn cached<T: Serialize + DeserializeOwned>(
        &self,
        kind: &'static str,
        id: SymbolId,
        read: impl FnOnce(&str) -> T,
    ) -> Result<T, RepoError> {
        let key = self.key_of(kind, id);
        if let Some(found) = self.cache.load(&key) {
            return Ok(found);
        }
        let found = read(&self.source_text(id.file)?);
        self.cache.save(&key, &found);
        Ok(found)
    }

    fn key_of(&self, kind: &'static str, id: SymbolId) -> CacheKey {
        let blob = self.snapshot.entries()[id.file.0 as usize].blob;
        let grammar = self.grammar(id.file).map(|grammar| grammar.name);
        // A file whose parse timed out has no symbols now, but may have some next time.
        CacheKey::new(kind, &(FACTS_VERSION, self.limits.bytes, grammar, blob, id.symbol, self.unreadable(id.file)))
    }
}
