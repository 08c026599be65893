//! Probot from npm, started as its documentation says, with a handler that does nothing.

use std::fs::File;
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Child, Command};

use crate::hub::{self, Hub};
use crate::server::eventually;

pub const VERSION: &str = "14.3.2";

pub struct Probot {
    pub url: String,
    pub process: Child,
}

impl Probot {
    pub fn start(hub: &Hub) -> Self {
        let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("probot-{VERSION}"));
        let program = folder.join("node_modules/.bin/probot");
        if !program.exists() {
            let install = ["install", "--silent", "--ignore-scripts", &format!("probot@{VERSION}"), "--prefix"];
            assert!(Command::new("npm").args(install).arg(&folder).status().expect("npm is installed").success());
        }
        std::fs::write(folder.join("app.mjs"), r#"export default (app) => app.on("pull_request", async () => {});"#)
            .unwrap();

        let address = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
        let mut command = Command::new("node");
        command.arg(program).args(["run", "./app.mjs"]).current_dir(&folder);
        command.env_clear().env("PATH", std::env::var_os("PATH").unwrap_or_default()).env("NODE_ENV", "production");
        command.env("HOST", "127.0.0.1").env("PORT", address.port().to_string()).env("WEBHOOK_PATH", "/webhook");
        command.env("GHE_PROTOCOL", "http").env("GHE_HOST", hub.url.trim_start_matches("http://"));
        command.env("APP_ID", hub::APP_ID.to_string()).env("PRIVATE_KEY", hub::private_key());
        command.env("WEBHOOK_SECRET", hub::WEBHOOK_SECRET).stdout(File::create(folder.join("log")).unwrap());
        let this = Self { url: format!("http://{address}"), process: command.spawn().expect("node is installed") };
        eventually(|| TcpStream::connect(address).ok()).expect("Probot listens");
        this
    }
}

impl Drop for Probot {
    fn drop(&mut self) {
        let _ = (self.process.kill(), self.process.wait());
    }
}
