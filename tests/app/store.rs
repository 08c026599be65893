use std::time::Duration;

use sprag::store::{BlockingStore, Database, Delivery, JobChange, Lane, RepoKey, ReviewRow, Store};

use crate::queue::job;

crate::on_both_databases!(records_are_written_once_and_forgotten_whole);

async fn records_are_written_once_and_forgotten_whole(database: Database) {
    let store = Store::open(database.clone()).await.unwrap();
    a_delivery_counts_once(&store).await;
    a_review_and_its_jobs_are_written_together_or_not_at_all(&store).await;
    forgetting_leaves_other_repositories_alone(&store).await;

    let reopen = move || {
        BlockingStore::open(database).unwrap().run(async |store| store.fact::<u8>(&RepoKey::new(2), "size").await)
    };
    assert_eq!(std::thread::spawn(reopen).join().unwrap().unwrap(), Some(7), "a command reads what the server wrote");
    let shared = BlockingStore::of(&store);
    tokio::task::spawn_blocking(move || shared.run(Store::ping)).await.unwrap().unwrap();
}

async fn a_delivery_counts_once(store: &Store) {
    let delivery = |id: &str, name| Delivery { id: id.into(), job: job(name) };
    let are_new = store.record_deliveries(&[delivery("a", "one"), delivery("a", "two"), delivery("b", "one")]).await;
    assert_eq!(are_new.unwrap(), [true, false, true]);
    assert_eq!(store.open_jobs(Lane::Events).await.unwrap(), 1);
    store.prune_deliveries(Duration::from_secs(3600)).await.unwrap();
    assert!(store.has_delivery("a").await.unwrap());
    store.prune_deliveries(Duration::ZERO).await.unwrap();
    assert!(!store.has_delivery("a").await.unwrap());

    assert_eq!(store.deliveries_checked_at().await.unwrap(), None);
    for at in [1, 2].map(|second| jiff::Timestamp::from_second(second).unwrap()) {
        store.set_deliveries_checked_at(at).await.unwrap();
        assert_eq!(store.deliveries_checked_at().await.unwrap(), Some(at));
    }
}

fn row<'a>(repository: &'a RepoKey, subject: &'a str, replaces: i64, state: &'a str) -> ReviewRow<'a> {
    ReviewRow { repository, installation: 1, subject, replaces, head: "abc", state, keep_for: Duration::MAX }
}

async fn a_review_and_its_jobs_are_written_together_or_not_at_all(store: &Store) {
    let repository = RepoKey::new(1);
    let cancel = [JobChange::Cancel("one".into())];
    for (replaces, state, changes, wins) in [
        (0, "first", &[][..], true),
        (0, "rival", &cancel, false),
        (1, "second", &[], true),
        (1, "late", &cancel, false),
    ] {
        assert_eq!(store.save_review(row(&repository, "pull/1", replaces, state), changes).await.unwrap(), wins);
    }
    assert_eq!(store.review(&repository, "pull/1").await.unwrap().unwrap().state, "second");
    assert_eq!(store.open_jobs(Lane::Events).await.unwrap(), 1);

    let passing = ReviewRow { keep_for: Duration::ZERO, ..row(&repository, "pull/2", 0, "closed") };
    assert!(store.save_review(passing, &[]).await.unwrap());
    store.prune_reviews().await.unwrap();
    assert_eq!(store.reviews_of_head(&repository, "abc").await.unwrap(), ["pull/1"]);
}

async fn forgetting_leaves_other_repositories_alone(store: &Store) {
    let (removed, kept) = (RepoKey::new(1), RepoKey::new(2));
    store.remember_repository(&kept, 1).await.unwrap();
    for repository in [&removed, &kept] {
        store.set_fact(repository, "size", &7).await.unwrap();
    }
    store.forget(2, None).await.unwrap();
    store.forget(1, Some(&removed)).await.unwrap();
    store.set_fact(&removed, "size", &8).await.unwrap();
    assert!(store.review(&removed, "pull/1").await.unwrap().is_none());
    assert_eq!(store.fact::<u8>(&removed, "size").await.unwrap(), None);
    assert_eq!(store.open_jobs(Lane::Events).await.unwrap(), 0);
    assert!(store.knows_repository(&kept).await.unwrap());
}
