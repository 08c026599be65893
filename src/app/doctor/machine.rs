//! Checks the data folder, the database and the sandbox.

use std::os::unix::fs::MetadataExt;

use rustix::fs::{Access, access};

use super::{Finding, Topic};
use crate::app::disk::RESERVE;
use crate::app::isolated_sandbox_settings;
use crate::config::server::ServerSettings;
use crate::sandbox::{self, Mode, Sandbox};
use crate::store::free_bytes;
use crate::store::{Condition, Database};

const FILES: Topic = Topic("files");
const DATABASE: Topic = Topic("database");
const SANDBOX: Topic = Topic("sandbox");

pub fn files(settings: &ServerSettings) -> Vec<Finding> {
    let mut findings = vec![data_folder(settings)];
    findings.extend(settings.grants().err().map(|error| FILES.error(error)));
    let stored = settings.stored_app().ok().map(|app| app.path);
    for file in settings.secret_files().chain(&stored) {
        if file.metadata().is_ok_and(|found| found.mode() & 0o004 != 0) {
            let file = file.display();
            findings.push(FILES.warning(format!("every user may read {file}"), format!("Run `chmod 600 {file}`")));
        }
    }
    findings
}

fn data_folder(settings: &ServerSettings) -> Finding {
    let folder = match settings.data_dir() {
        Ok(folder) => folder,
        Err(error) => return FILES.error(error),
    };
    let nearest = folder.ancestors().find(|path| path.exists()).unwrap_or(&folder);
    let free = free_bytes(nearest).unwrap_or_default();
    let shown = folder.display();
    if !nearest.is_dir() || access(nearest, Access::WRITE_OK | Access::EXEC_OK).is_err() {
        FILES.problem(
            format!("{shown} cannot be written"),
            "Make the user that runs Sprag its owner, or set SPRAG_DATA_DIR",
        )
    } else if free < RESERVE {
        let message = format!("{shown} has {} MB free, so no cache is kept", free >> 20);
        FILES.warning(message, "Make room, or set SPRAG_DATA_DIR to a larger disk")
    } else {
        FILES.ok(format!("{shown} has {} GB free", free >> 30))
    }
}

pub async fn database(settings: &ServerSettings) -> Finding {
    let database = match crate::app::database(settings) {
        Ok(database) => database,
        Err(error) => return DATABASE.error(error),
    };
    let name = if matches!(database, Database::Sqlite(_)) { "SQLite" } else { "PostgreSQL" };
    match database.examine().await {
        Ok(Condition::New) => DATABASE.ok(format!("{name}; the first start creates its tables")),
        Ok(Condition::Current) => DATABASE.ok(format!("{name}, up to date")),
        Ok(Condition::Older) => DATABASE.ok(format!("{name}; the next start upgrades its tables")),
        Ok(Condition::Newer) => {
            DATABASE.problem("a newer Sprag has upgraded it", "Run that version, or restore a backup from before")
        }
        Ok(Condition::Damaged(complaint)) => DATABASE.problem(
            format!("it is damaged: {complaint}"),
            "Restore sprag.db from a backup, or move it away to start without history",
        ),
        Ok(Condition::Unwritable) => DATABASE.problem(
            "this role may not create tables, or the server is a standby",
            "Point SPRAG_DATABASE_URL at the primary, with the role that owns the database",
        ),
        Err(error) => DATABASE.error(error),
    }
}

/// Also returns the sandbox, if it works well enough to try the toolchains in it.
pub fn sandbox(settings: &ServerSettings, wanted: sandbox::Settings) -> (Finding, Option<Sandbox>) {
    if settings.receive_only {
        return (SANDBOX.ok("not needed, since this server only receives"), None);
    }
    let is_off = wanted.mode == Mode::None;
    let isolated = isolated_sandbox_settings(wanted, settings, None).map_err(|error| error.to_string());
    let sandbox = match isolated.and_then(|isolated| Sandbox::new(isolated).map_err(|error| error.to_string())) {
        Ok(sandbox) => sandbox,
        Err(cause) => return (SANDBOX.error(cause), None),
    };
    let finding = if is_off {
        SANDBOX.warning("it is off, so a repository's code can read the App's key", "Unset SPRAG_SANDBOX")
    } else if rustix::process::geteuid().is_root() {
        SANDBOX
            .warning("bubblewrap works, but the kernel does not cap root's processes", "Run Sprag as an ordinary user")
    } else {
        SANDBOX.ok("bubblewrap works")
    };
    (finding, Some(sandbox))
}
