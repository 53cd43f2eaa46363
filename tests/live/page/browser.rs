//! Headless Chromium, driven by the DevTools protocol over a pipe.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::process::{Child, ChildStdout, Command, Stdio};

use crate::support::process::Scratch;
use crate::support::{Value, json, tool, wait_until};

pub struct Browser {
    chromium: Child,
    answers: BufReader<ChildStdout>,
    /// The tab's; absent until it is attached.
    session: Option<Value>,
    events: Vec<Value>,
    folder: Scratch,
}

impl Browser {
    /// Returns once the page has loaded and its script has run.
    pub fn open(html: &str) -> Self {
        let mut browser = Self::start();
        let tab = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attach = json!({"targetId": tab["targetId"], "flatten": true});
        browser.session = Some(browser.call("Target.attachToTarget", attach)["sessionId"].take());
        for domain in ["Log", "Network", "Runtime"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        let file = browser.folder.write("page.html", html);
        let url = format!("file://{}", file.display());
        browser.call("Page.navigate", json!({"url": url}));
        browser.wait_for("location.protocol === 'file:' && document.readyState === 'complete'");
        browser
    }

    fn start() -> Self {
        let folder = Scratch::create();
        let is_root = folder.path("").metadata().unwrap().uid() == 0;
        // Chromium reads commands from descriptor 3 and answers on 4, and exits when they close.
        let mut chromium = Command::new("/bin/sh")
            .args(["-c", r#"exec "$@" 3<&0 4>&1 </dev/null >&2"#, "sh"])
            .arg(tool("chromium"))
            .args(["--headless", "--remote-debugging-pipe", "--no-first-run"])
            .args(["--disable-gpu", "--disable-quic", "--disable-sync"])
            .args(["--disable-background-networking", "--disable-component-update"])
            .args(is_root.then_some("--no-sandbox"))
            .arg(format!("--user-data-dir={}", folder.path("user").display()))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(File::create(folder.path("log")).unwrap())
            .spawn()
            .expect("the shell starts");
        Self {
            answers: BufReader::new(chromium.stdout.take().unwrap()),
            chromium,
            session: None,
            events: Vec::new(),
            folder,
        }
    }

    #[track_caller]
    fn call(&mut self, method: &str, params: Value) -> Value {
        let mut command = json!({"id": 1, "method": method, "params": params});
        if let Some(session) = &self.session {
            command["sessionId"] = session.clone();
        }
        // If Chromium has died, the read below fails too, and shows why.
        let _ = write!(self.chromium.stdin.as_ref().unwrap(), "{command}\0");
        loop {
            let mut bytes = Vec::new();
            self.answers.read_until(0, &mut bytes).unwrap();
            if bytes.pop().is_none() {
                let log = std::fs::read_to_string(self.folder.path("log")).unwrap();
                panic!("Chromium exited:\n{log}");
            }
            let mut message: Value = serde_json::from_slice(&bytes).unwrap();
            if message["id"] == 1 {
                assert!(message["error"].is_null(), "{method} gave {message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    #[track_caller]
    pub fn evaluate(&mut self, script: &str) -> Value {
        let params = json!({"expression": script, "returnByValue": true});
        let mut answer = self.call("Runtime.evaluate", params);
        assert!(answer["exceptionDetails"].is_null(), "{script}: {answer}");
        answer["result"]["value"].take()
    }

    #[track_caller]
    pub fn wait_for(&mut self, condition: &str) {
        wait_until(condition, || self.evaluate(condition) == true);
    }

    /// The text of each visible element that matches, with its white space folded.
    #[track_caller]
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let script = format!(
            r"[...document.querySelectorAll({selector:?})].filter((e) => e.checkVisibility())
                .map((e) => e.innerText.replace(/\s+/g, ' ').trim())"
        );
        serde_json::from_value(self.evaluate(&script)).unwrap()
    }

    #[track_caller]
    pub fn click(&mut self, selector: &str) {
        self.evaluate(&format!("document.querySelector({selector:?}).click()"));
    }

    /// Replaces the text of an input, as typing would.
    #[track_caller]
    pub fn fill(&mut self, selector: &str, text: &str) {
        let input = format!("document.querySelector({selector:?})");
        self.evaluate(&format!("{input}.focus(); {input}.select()"));
        self.call("Input.insertText", json!({"text": text}));
    }

    /// Exceptions, policy violations, and requests for anything but the page itself.
    pub fn complaints(&self) -> Vec<&Value> {
        let is_complaint = |event: &&Value| match event["method"].as_str() {
            Some("Runtime.exceptionThrown") => true,
            Some("Log.entryAdded") => event["params"]["entry"]["level"] == "error",
            Some("Network.requestWillBeSent") => event["params"]["type"] != "Document",
            _ => false,
        };
        self.events.iter().filter(is_complaint).collect()
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        // Waiting closes the pipe first.
        let _ = self.chromium.wait();
    }
}
