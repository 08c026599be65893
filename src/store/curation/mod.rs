//! People's `keep` and `confirm` rulings on tests, and the tests in the curator's open pull requests.

use serde::{Deserialize, Serialize};

use super::database::decode;
use super::{NewJob, RepoKey, Store, StoreError};
use crate::engine::curator::{Pass, Ruling, RulingKind};

const WORDS: [(RulingKind, &str); 3] =
    [(RulingKind::Keep, "keep"), (RulingKind::Confirm, "confirm"), (RulingKind::Declined, "declined")];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OpenProposal {
    pub number: u64,
    pub branch: String,
    pub pass: Pass,
    /// False if the proposal folds its tests into parameterized ones instead of removing them.
    pub removes: bool,
    /// Their ids.
    pub tests: Vec<String>,
}

/// PostgreSQL cannot index a key of more than 2,704 bytes, or store NUL.
fn columns_of(test: &str) -> (String, String) {
    if test.len() <= 2_000 && !test.contains('\0') {
        return (test.to_owned(), String::new());
    }
    (format!("{:032x}", xxhash_rust::xxh3::xxh3_128(test.as_bytes())), serde_json::Value::from(test).to_string())
}

impl Store {
    pub async fn rulings(&self, repository: &RepoKey) -> Result<Vec<Ruling>, StoreError> {
        let select =
            sqlx::query_as("SELECT test, full_test, word, said_by FROM curation_rulings WHERE repository = $1");
        let rows: Vec<(String, String, String, String)> =
            select.bind(repository.as_str()).fetch_all(&self.pool).await?;
        // A ruling that this version does not know is read as `keep`, which is the safe choice.
        let word =
            |name: &str| WORDS.iter().find(|(_, known)| *known == name).map_or(RulingKind::Keep, |(word, _)| *word);
        let ruling = |(key, full, name, by): (String, String, String, String)| Ruling {
            test: serde_json::from_str(&full).unwrap_or(key),
            word: word(&name),
            by,
        };
        let mut rulings: Vec<Ruling> = rows.into_iter().map(ruling).collect();
        rulings.sort_by(|a, b| a.test.cmp(&b.test));
        Ok(rulings)
    }

    pub async fn save_ruling(&self, repository: &RepoKey, ruling: &Ruling) -> Result<(), StoreError> {
        let word = WORDS.iter().find(|(word, _)| *word == ruling.word).map_or("", |(_, name)| name);
        let write = sqlx::query(
            "INSERT INTO curation_rulings (repository, test, word, said_by, full_test) VALUES ($1, $2, $3, $4, $5)
             ON CONFLICT (repository, test) DO UPDATE SET word = $3, said_by = $4",
        );
        let (key, full) = columns_of(&ruling.test);
        write.bind(repository.as_str()).bind(key).bind(word).bind(&ruling.by).bind(full).execute(&self.pool).await?;
        Ok(())
    }

    pub async fn open_proposals(&self, repository: &RepoKey) -> Result<Vec<OpenProposal>, StoreError> {
        let select =
            sqlx::query_scalar("SELECT proposal FROM curation_proposals WHERE repository = $1 ORDER BY number");
        let rows: Vec<String> = select.bind(repository.as_str()).fetch_all(&self.pool).await?;
        rows.iter().map(|row| decode(row)).collect()
    }

    pub async fn save_proposal(&self, repository: &RepoKey, proposal: &OpenProposal) -> Result<(), StoreError> {
        let write = sqlx::query(
            "INSERT INTO curation_proposals (repository, number, proposal) VALUES ($1, $2, $3)
             ON CONFLICT (repository, number) DO UPDATE SET proposal = $3",
        );
        let text = serde_json::to_string(proposal).expect("a proposal is plain data");
        write.bind(repository.as_str()).bind(proposal.number as i64).bind(text).execute(&self.pool).await?;
        Ok(())
    }

    pub async fn forget_proposal(&self, repository: &RepoKey, number: u64) -> Result<(), StoreError> {
        let delete = sqlx::query("DELETE FROM curation_proposals WHERE repository = $1 AND number = $2");
        delete.bind(repository.as_str()).bind(number as i64).execute(&self.pool).await?;
        Ok(())
    }

    /// Atomically queues a job built from the current payload, if any, of the job with that name.
    pub async fn amend_job(
        &self,
        repository: &RepoKey,
        name: &str,
        amend: impl FnOnce(Option<String>) -> NewJob,
    ) -> Result<(), StoreError> {
        let mut transaction = self.pool.begin().await?;
        let lock = sqlx::query("UPDATE repositories SET id = id WHERE id = $1");
        lock.bind(repository.as_str()).execute(&mut *transaction).await?;
        let select = sqlx::query_scalar("SELECT payload FROM jobs WHERE name = $1");
        let payload = select.bind(name).fetch_optional(&mut *transaction).await?;
        super::jobs::enqueue(&mut transaction, [&amend(payload)]).await?;
        transaction.commit().await?;
        self.job_due.notify_one();
        Ok(())
    }
}
