//! What a command under bubblewrap can and cannot see.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use sprag::testing::engine::tools::executor::{Command, Ending, Executor, Trust};
use sprag::testing::sandbox::{Mode, Sandbox};
use tempfile::TempDir;

use crate::bench::{BOTH_MODES, Bench, run, shell, write};

#[test]
fn files_show_only_below_mounts_and_never_credentials_or_state() {
    let (mut bench, machine) = (Bench::new(Mode::Bwrap, &[("a.txt", "tracked")]), TempDir::new().unwrap());
    let at = |name: &str| machine.path().join(name);
    let names =
        "mount/shown mount/.npmrc mount/.cargo/credentials.toml mount/.ssh/id mount/key.pem mount/data/db apart";
    names.split(' ').for_each(|name| write(&at(name), "canary\n"));
    symlink(at("mount"), at("alias")).unwrap();
    bench.settings.mounts = vec![at("alias")];
    bench.settings.hidden.extend([at("mount/key.pem"), at("mount/data")]);
    let workspace = bench.check_out(Trust::Change);

    let readable = shell(&*workspace, &format!("cd {}; grep -rl canary . | sort", machine.path().display()));
    assert_eq!(readable, "./alias/shown\n./mount/shown");
    for path in [bench.repo.path(), bench.repo.data_dir(), "/etc/shadow".into()] {
        shell(&*workspace, &format!("! test -e {}", path.display()));
    }
    let folders = format!("/ /usr /etc /dev /run/sprag/objects/0 {} /tmp .", at("mount").display());
    let writable = shell(&*workspace, &format!("for folder in {folders}; do test -w $folder && echo $folder; done"));
    assert_eq!(writable, "/tmp\n.");
}

#[test]
fn tools_work_as_people_install_them_and_bring_nothing_else() {
    let (mut bench, home) = (Bench::new(Mode::Bwrap, &[]), TempDir::new().unwrap());
    let at = |name: &str| home.path().join(name);
    let shim =
        |root: &Path| format!("#!/bin/sh\nexec {0}/versions/$(cat {0}/version)/bin/${{0##*/}}\n", root.display());
    for (name, text) in [
        (".pyenv/shims/snake", &*shim(&at(".pyenv"))),
        (".pyenv/shims/retired", &shim(&at(".pyenv"))),
        (".pyenv/version", "3.1\n"),
        (".pyenv/versions/3.1/bin/snake", "#!/bin/sh\necho shim\n"),
        (".nvm/versions/node/v1/lib/node_modules/kit/cli", "#!/bin/sh\necho nvm\n"),
        (".nvm/versions/node/v1/etc/npmrc", "canary"),
        (".local/share/pipx/venvs/app/bin/app", "#!/bin/sh\ncat $(dirname $(readlink $0))/../lib/word\n"),
        (".local/share/pipx/venvs/app/lib/word", "pipx\n"),
        (".local/share/keyrings/login", "canary"),
        (".cargo/bin/crab", "#!/bin/sh\ncat $RUSTUP_HOME/toolchains/stable/word\n"),
        (".cargo/credentials.toml", "canary"),
        (".rustup/toolchains/stable/word", "rustup\n"),
        ("project/bin/script", "#!/bin/sh\necho own\n"),
        ("project/notes.txt", "canary"),
        (".netrc", "canary"),
    ] {
        write(&at(name), text);
    }
    for (link, target) in [
        (".nvm/versions/node/v1/bin/kit", "../lib/node_modules/kit/cli".into()),
        (".local/bin/app", at(".local/share/pipx/venvs/app/bin/app")),
    ] {
        fs::create_dir_all(at(link).parent().unwrap()).unwrap();
        symlink::<std::path::PathBuf, _>(target, at(link)).unwrap();
    }
    bench.settings.host.variables.retain(|name, _| !["PYENV_VERSION", "RUSTUP_HOME"].contains(&name.as_str()));
    bench.set("HOME", home.path().to_str().unwrap());
    for bin in [".pyenv/shims", ".nvm/versions/node/v1/bin", ".local/bin", ".cargo/bin", "project/bin", ""] {
        bench.put_on_path(&at(bin));
    }
    let workspace = bench.check_out(Trust::Change);

    assert_eq!(shell(&*workspace, "snake; kit; app; crab; script"), "shim\nnvm\npipx\nrustup\nown");
    shell(&*workspace, &format!("! grep -r canary {}", home.path().display()));
    assert_eq!(run(&*workspace, &Command::new("retired")).ending, Ending::NotFound);
}

#[test]
fn this_machines_toolchains_start() {
    let bench = Bench::new(Mode::Bwrap, &[]);
    let workspace = bench.check_out(Trust::Change);

    shell(
        &*workspace,
        "python3 -c 'import ssl' && node -e '' && cargo -V && go version && mvn -v && ruby -e '' && php -r ''",
    );
}

#[test]
fn variables_and_processes_of_the_machine_do_not_show() {
    let mut bench = Bench::new(Mode::Bwrap, &[]);
    bench.set("OPERATOR_CANARY", "1");
    let workspace = bench.check_out(Trust::Change);

    let printed = run(&*workspace, &Command::new("env").env("QUOTED", "it's $HOME")).stdout;
    assert!(printed.contains("CI=true\n") && printed.contains("QUOTED=it's $HOME\n"), "{printed}");
    assert!(!printed.contains("CANARY") && !printed.contains("CARGO_MANIFEST_DIR"), "{printed}");
    assert_eq!(shell(&*workspace, "echo /proc/[0-9]*"), "/proc/1 /proc/2");
    assert_eq!(shell(&*workspace, "grep CapEff /proc/self/status"), "CapEff:\t0000000000000000");
}

#[test]
fn without_a_sandbox_the_users_variables_pass_but_not_sprags_or_gits() {
    let mut bench = Bench::new(Mode::None, &[]);
    ["DATABASE_URL", "SPRAG_WEBHOOK_SECRET", "GIT_DIR"].iter().for_each(|name| bench.set(name, "set"));

    assert_eq!(bench.run(&Command::shell("echo $DATABASE_URL,$SPRAG_WEBHOOK_SECRET,$GIT_DIR")).stdout, "set,,\n");
}

#[test]
fn reports_are_regular_files_within_the_limit_and_secrets_are_masked() {
    for mode in BOTH_MODES {
        let (mut bench, outside) = (Bench::new(mode, &[]), TempDir::new().unwrap());
        write(&outside.path().join("private"), "canary");
        bench.settings.secrets = vec!["hunter-two".into()];
        bench.settings.limits.report = 1 << 20;
        let workspace = bench.check_out(Trust::Change);
        let links = format!("ln -s {0}/private link; ln -s {0} folder", outside.path().display());

        let printed =
            shell(&*workspace, &format!("{links}; mkfifo pipe; truncate -s 2M big; echo a hunter-two | tee report"));

        assert_eq!((&*printed, workspace.text("report".as_ref()).unwrap().trim()), ("a **********", "a **********"));
        for name in ["link", "folder/private", "pipe", "../../x", outside.path().join("private").to_str().unwrap()] {
            assert!(workspace.open(name.as_ref()).is_err(), "{name}");
        }
        assert!(workspace.open("big".as_ref()).err().unwrap().to_string().contains("SPRAG_MAX_REPORT_MB"));
        assert!(workspace.files("folder".as_ref()).is_empty());
        assert!(workspace.write("folder/private".as_ref(), b"changed").is_err());
        workspace.write("link".as_ref(), b"changed").unwrap();
        workspace.remove("folder".as_ref()).unwrap();
        assert_eq!(fs::read_to_string(outside.path().join("private")).unwrap(), "canary");
    }
}

#[test]
fn a_missing_bubblewrap_is_refused_with_the_remedy() {
    let mut bench = Bench::new(Mode::Bwrap, &[]);
    bench.set("PATH", "/nonexistent");

    assert!(Sandbox::new(bench.settings).err().unwrap().to_string().contains("Install bubblewrap"));
}

#[test]
fn a_programs_identity_follows_its_file() {
    let (mut bench, tools) = (Bench::new(Mode::None, &[]), TempDir::new().unwrap());
    bench.put_on_path(tools.path());
    let identity = || bench.executor().identity("sample-tool");

    assert_eq!(identity(), None);
    write(&tools.path().join("sample-tool"), "#!/bin/sh\n");
    let first = identity().unwrap();
    assert_eq!(identity().unwrap(), first);
    write(&tools.path().join("sample-tool"), "#!/bin/sh\n# newer\n");
    assert_ne!(identity().unwrap(), first);
}

#[test]
fn the_kernel_calls_that_tests_have_no_use_for_are_refused() {
    let bench = Bench::new(Mode::Bwrap, &[]);
    let calls = [libc::SYS_keyctl, libc::SYS_bpf, libc::SYS_init_module, libc::SYS_io_uring_setup, libc::SYS_getpid];
    let calls = calls.map(|call| call.to_string()).join(",");
    let script = format!("perl -e 'print syscall($_, 0, 0, 0) < 0 ? $! + 0 : q(ok), q( ) for {calls}'");
    let workspace = bench.check_out(Trust::Change);

    assert_eq!(shell(&*workspace, &script), format!("{0} {0} {0} {0} ok", libc::ENOSYS));
    assert_eq!(shell(&*workspace, "grep Seccomp: /proc/self/status"), "Seccomp:\t2");
}
