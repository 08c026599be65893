//! Headless Chromium, driven over WebDriver. It can reach loopback and nothing else.

use std::fs::File;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use base64::prelude::{BASE64_STANDARD, Engine};
use reqwest::Method;
use rustix::process::{Pid, Signal, kill_process_group};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::hub::http_client;
use crate::server::eventually;

pub struct Browser {
    driver: Child,
    session: String,
    _folder: TempDir,
}

impl Browser {
    pub fn start() -> Self {
        let folder = TempDir::new().unwrap();
        let log = folder.path().join("log");
        let mut driver = Command::new("chromedriver");
        driver.arg("--port=0").env("TMPDIR", folder.path()).process_group(0);
        let driver = driver.stdout(File::create(&log).unwrap()).stderr(Stdio::null()).spawn();
        let driver = driver.expect("chromedriver is installed: run scripts/install-test-tools app");
        let port = || {
            Some(
                std::fs::read_to_string(&log)
                    .ok()?
                    .split_once("successfully on port ")?
                    .1
                    .split_once('.')?
                    .0
                    .to_owned(),
            )
        };
        let session = format!("http://127.0.0.1:{}/session", eventually(port).expect("chromedriver listens"));
        let mut this = Self { driver, session, _folder: folder };

        let mut args = vec![
            "--headless",
            "--window-size=900,820",
            "--disable-gpu",
            "--disable-quic",
            "--disable-component-update",
            "--no-proxy-server",
            "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        ];
        // It refuses to start as root otherwise.
        args.extend(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let wishes = json!({"capabilities": {"alwaysMatch": {"goog:chromeOptions": {"args": args}}}});
        this.session += &format!("/{}", this.post("", wishes)["sessionId"].as_str().unwrap());
        this
    }

    fn try_call(&self, method: Method, path: &str, body: Option<Value>) -> Result<Value, Value> {
        let request = http_client().request(method, format!("{}{path}", self.session));
        let request = request.timeout(std::time::Duration::from_secs(180));
        let answer = body.iter().fold(request, |request, body| request.json(body)).send().unwrap();
        let (is_success, value) = (answer.status().is_success(), answer.json::<Value>().unwrap()["value"].take());
        if is_success { Ok(value) } else { Err(value) }
    }

    #[track_caller]
    fn post(&self, path: &str, body: Value) -> Value {
        self.try_call(Method::POST, path, Some(body)).unwrap()
    }

    #[track_caller]
    fn get(&self, path: &str) -> String {
        self.try_call(Method::GET, path, None).unwrap().as_str().unwrap().into()
    }

    /// The path of the first element that fits.
    #[track_caller]
    fn find(&self, xpath: &str) -> String {
        let found = self.post("/element", json!({"using": "xpath", "value": xpath}));
        format!("/element/{}", found.as_object().unwrap().values().next().unwrap().as_str().unwrap())
    }

    pub fn open(&self, url: &str) {
        self.post("/url", json!({"url": url}));
    }

    pub fn reload(&self) {
        self.post("/refresh", json!({}));
    }

    /// Runs the body of a function in the page, and returns its result once that has resolved.
    #[track_caller]
    pub fn evaluate(&self, script: &str, arguments: &[Value]) -> Value {
        self.post("/execute/sync", json!({"script": script, "args": arguments}))
    }

    /// `scheme` is `light` or `dark`.
    pub fn emulate(&self, width: u32, scheme: &str) {
        let send = |command, params| self.post("/goog/cdp/execute", json!({"cmd": command, "params": params}));
        let screen = json!({"width": width, "height": 820, "deviceScaleFactor": 1, "mobile": false});
        send("Emulation.setDeviceMetricsOverride", screen);
        send("Emulation.setEmulatedMedia", json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]}));
    }

    #[track_caller]
    pub fn click(&self, xpath: &str) {
        self.post(&format!("{}/click", self.find(xpath)), json!({}));
    }

    #[track_caller]
    pub fn type_into(&self, xpath: &str, text: &str) {
        self.post(&format!("{}/value", self.find(xpath)), json!({"text": text}));
    }

    pub fn text(&self) -> String {
        self.get(&format!("{}/text", self.find("//body")))
    }

    pub fn link(&self, label: &str) -> String {
        self.get(&format!("{}/property/href", self.find(&format!("//a[.='{label}']"))))
    }

    #[track_caller]
    pub fn enter(&self, label: &str, text: &str) {
        let field = self.find(&format!("//input[@id=//label[.='{label}']/@for]"));
        self.post(&format!("{field}/clear"), json!({}));
        self.post(&format!("{field}/value"), json!({"text": text}));
    }

    /// Returns when the next page has come.
    #[track_caller]
    pub fn press(&self, label: &str) {
        let button = self.find(&format!("//button[starts-with(., '{label}')]"));
        self.post(&format!("{button}/click"), json!({}));
        eventually(|| self.try_call(Method::GET, &format!("{button}/name"), None).err()).expect("the page changes");
    }

    /// Checks what the page says, and keeps a picture of it under `target/tmp` for people to look at.
    #[track_caller]
    pub fn expect(&self, picture: &str, words: &str) {
        let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{picture}.png"));
        std::fs::write(file, BASE64_STANDARD.decode(self.get("/screenshot")).unwrap()).unwrap();
        assert!(self.text().contains(words), "expected {words:?} in:\n{}", self.text());
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        let _ = (kill_process_group(Pid::from_child(&self.driver), Signal::KILL), self.driver.wait());
    }
}
