//! Toolchains that are installed, fetched, or not to be had.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use sprag::testing::engine::model::Cancellation;
use sprag::testing::engine::tools::executor::{Command, Executor, Trust};
use sprag::testing::engine::tools::provision::{Toolchain, ToolchainRequest};
use sprag::testing::sandbox::Mode;

use crate::bench::{Bench, run, write};
use crate::support::toolchain_cache;

fn ask(executor: &dyn Executor, name: &str, version: &str) -> Result<Toolchain, String> {
    let request = ToolchainRequest { name: name.into(), version: version.parse().unwrap(), source: "test".into() };
    executor.toolchain(&request, &Cancellation::default()).map_err(|error| error.to_string())
}

/// A machine that has Node 20.20.1 and nothing else, and an empty cache.
fn with_node_20() -> Bench {
    let mut bench = Bench::new(Mode::None, &[]);
    let bin = bench.repo.data_dir().join("bin");
    write(&bin.join("node"), "#!/bin/sh\necho v20.20.1\n");
    bench.set("PATH", bin.to_str().unwrap());
    bench.settings.toolchains.folder = Some(bench.repo.data_dir().join("toolchains"));
    bench
}

#[test]
fn without_fetching_an_installed_one_fits_or_is_a_neighbour_or_is_named() {
    let mut bench = with_node_20();
    bench.settings.toolchains.without_fetching = true;
    let executor = bench.executor();

    let fitting = ask(&executor, "node", "^18 || ^20").unwrap();
    assert_eq!((fitting.version.as_str(), fitting.is_neighbour), ("20.20.1", false));
    assert!(ask(&executor, "node", "20.11").unwrap().is_neighbour);
    let error = ask(&executor, "node", "22.13").unwrap_err();
    assert!(error.starts_with("needs Node 22.13; this machine has 20.20, "), "{error}");
    assert!(error.contains("SPRAG_NO_TOOLCHAIN_FETCH"), "{error}");
    assert!(ask(&executor, "left-pad", "1").unwrap_err().contains("not a known toolchain"));
}

#[test]
fn a_micromamba_with_another_checksum_is_not_run() {
    let mirror = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut bench = with_node_20();
    bench.settings.toolchains.mirror = Some(format!("http://{}/conda-forge", mirror.local_addr().unwrap()));
    std::thread::spawn(move || {
        let (mut client, _) = mirror.accept().unwrap();
        BufReader::new(&client).lines().map(Result::unwrap).find(String::is_empty).unwrap();
        client.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 3\r\n\r\nBZh").unwrap();
    });

    let error = ask(&bench.executor(), "node", "22").unwrap_err();

    assert!(error.contains("wrong checksum"), "{error}");
}

#[test]
fn a_fetched_one_is_read_only_shows_in_a_hidden_folder_and_is_then_cached() {
    let mut bench = Bench::new(Mode::Bwrap, &[]);
    bench.settings.mounts.extend(toolchain_cache().parent().map(ToOwned::to_owned));
    bench.settings.hidden.push(toolchain_cache());
    let executor = bench.executor();
    let workspace = executor.check_out(&bench.snapshot(), Trust::Change).unwrap();

    // Old enough that no machine has it.
    let python = ask(&executor, "python", "3.8.20").unwrap();

    let line = r#"python3 --version; touch "$(dirname "$(command -v python3)")/planted""#;
    let finished = run(&*workspace, &Command::shell(line).within(&python.environment));
    assert_eq!(finished.stdout, "Python 3.8.20\n", "{finished:?}");
    assert!(finished.stderr.contains("Read-only"), "{finished:?}");
    bench.settings.toolchains.without_fetching = true;
    assert_eq!(ask(&bench.executor(), "python", "3.8.20"), Ok(python));
}
