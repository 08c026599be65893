//! The items that the integration tests, benchmarks and examples use, under their usual paths. This is no public API.

pub mod cli {
    pub use crate::cli::main;
}

pub mod engine {
    pub mod analyst {
        pub mod register {
            pub use crate::engine::analyst::register::Entry;
        }
    }

    pub mod curator {
        pub use crate::engine::curator::{Pass, Ruling, RulingKind};
    }

    pub mod guard {
        pub use crate::engine::guard::{GuardReport, Verdict, Waiver};
    }

    pub mod history {
        pub use crate::engine::history::{JobRun, RunInfo};
    }

    pub mod model {
        pub use crate::engine::model::{CacheKey, Cancellation, CommitId, GapKind, TestId};

        pub mod coverage {
            pub use crate::engine::model::coverage::CoverageMap;
        }

        pub mod test_run {
            pub use crate::engine::model::test_run::{Outcome, TestRun};
        }
    }

    pub mod repo {
        pub use crate::engine::repo::{Repository, Snapshot};
    }

    pub mod scope {
        pub use crate::engine::scope::Evidence;
    }

    pub mod tools {
        pub use crate::engine::tools::{Chosen, Detected, Ecosystem, ToolContext, ToolError, detect};

        pub mod executor {
            pub use crate::engine::tools::executor::{
                Command, Ending, Environment, Executor, Finished, Limit, Network, Trust, Workspace,
            };
        }

        pub mod installs {
            pub use crate::engine::tools::installs::{InstallError, Installer};
        }

        pub mod provision {
            pub use crate::engine::tools::provision::{ServiceKind, ServiceRequest, Toolchain, ToolchainRequest};
        }
    }
}

pub mod report {
    pub mod guard {
        pub use crate::report::guard::{headline, inline_comments, summary};
    }

    pub mod scope {
        pub use crate::report::scope::{headline, json};
    }
}

pub mod sandbox {
    pub use crate::sandbox::{Fetcher, Job, JobExecutor, LfsObject, Limits, Mode, Sandbox, Settings, Submodule};
}

pub mod store {
    pub use crate::store::{
        BlockingStore, Claim, Condition, Database, Delivery, JobChange, Lane, NewJob, OpenProposal, Overlap, RepoKey,
        ReviewRow, Store, Urgency,
    };

    pub mod history {
        pub use crate::store::history::Additions;
    }

    pub mod maps {
        pub use crate::store::maps::PackedMap;
    }

    pub mod queue {
        pub use crate::store::queue::{Disposition, Handler, Queue, QueueOptions};
    }
}

pub mod workflow {
    pub use crate::workflow::{Comparison, Context, SettingsSource, Storage};

    pub mod guard {
        pub use crate::workflow::guard::{Request, baseline, run};
    }

    pub mod history {
        pub use crate::workflow::history::{ImportTarget, Limits, import, last_failures, load, results_at};
    }

    pub mod scope {
        pub use crate::workflow::scope::{Inputs, run};
    }
}
