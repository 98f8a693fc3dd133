//! One file from the hub: resumed where it broke off, verified, and only then given its name.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use indicatif::{DecimalBytes, ProgressBar};
use sha2::{Digest, Sha256};
use ureq::config::RedirectAuthHeaders;
use ureq::http::{Method, Request, Response, StatusCode};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body};

use crate::output::{byte_bar, note};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const SILENCE_TIMEOUT: Duration = Duration::from_secs(60);
/// Attempts in a row that may get no further than the one before.
const PATIENCE: u32 = 3;
const RETRY_DELAY: Duration = Duration::from_millis(200);
const MAX_REDIRECTS: u32 = 8;
const ANNOUNCED_BYTES: u64 = 20_000_000;

pub struct Client {
    agent: Agent,
    token: Option<String>,
}

pub enum Lookup {
    Found(Remote),
    Absent,
    Denied,
    Unreachable(String),
}

pub struct Remote {
    /// On the hub itself: the addresses that it redirects to expire.
    url: String,
    /// Its name in the cache, which changes with its content.
    pub blob: String,
    pub commit: Option<String>,
    size: Option<u64>,
    sha256: Option<String>,
}

pub fn is_hex(text: &str, digits: usize) -> bool {
    text.len() == digits && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn header<'a>(response: &'a Response<Body>, name: &str) -> Option<&'a str> {
    response.headers().get(name)?.to_str().ok()
}

impl Remote {
    /// For a large file the hub answers with a redirect, whose `x-linked` headers describe the file.
    fn described_by(response: &Response<Body>, url: String, commit: Option<String>) -> Self {
        let own = |name| header(response, name).filter(|_| response.status().is_success());
        let tag = header(response, "x-linked-etag").or(own("etag")).unwrap_or_default();
        let tag = tag.trim_start_matches("W/").trim_matches('"').to_lowercase();
        let size = header(response, "x-linked-size").or(own("content-length")).and_then(|size| size.parse().ok());
        let sha256 = is_hex(&tag, 64).then(|| tag.clone());
        let blob = match sha256.is_some() || is_hex(&tag, 40) {
            true => tag,
            false => format!("{:x}", Sha256::digest(format!("{url} {tag} {size:?}"))),
        };
        Self { url, blob, commit, size, sha256 }
    }

    fn fault_in(&self, file: &mut File) -> io::Result<Option<String>> {
        let length = file.metadata()?.len();
        if let Some(size) = self.size.filter(|&size| size != length) {
            return Ok(Some(format!("it has {length} bytes, not {size}")));
        }
        let Some(expected) = &self.sha256 else { return Ok(None) };
        let mut hasher = Sha256::new();
        file.rewind()?;
        io::copy(file, &mut hasher)?;
        let found = format!("{:x}", hasher.finalize());
        Ok((found != *expected).then(|| format!("its SHA-256 is {found}, not {expected}")))
    }
}

impl Client {
    pub fn new(token: Option<String>) -> Self {
        let config = Agent::config_builder()
            .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
            .http_status_as_error(false)
            .redirect_auth_headers(RedirectAuthHeaders::SameHost)
            .timeout_resolve(Some(CONNECT_TIMEOUT))
            .timeout_connect(Some(CONNECT_TIMEOUT))
            .timeout_per_read(Some(SILENCE_TIMEOUT))
            .user_agent(concat!("thumbwheel/", env!("CARGO_PKG_VERSION")));
        Self { agent: config.build().new_agent(), token }
    }

    fn send(&self, method: Method, url: &str, from: u64, redirects: u32) -> Result<Response<Body>, ureq::Error> {
        let mut request = Request::builder().method(method).uri(url).header("accept-encoding", "identity");
        if let Some(token) = &self.token {
            request = request.header("authorization", format!("Bearer {}", token.trim()));
        }
        if from > 0 {
            request = request.header("range", format!("bytes={from}-"));
        }
        self.agent.run(self.agent.configure_request(request.body(())?).max_redirects(redirects).build())
    }

    pub fn look_up(&self, url: String) -> Lookup {
        let (mut location, mut method, mut commit) = (url.clone(), Method::HEAD, None);
        let origin: String = url.split('/').take(3).collect::<Vec<_>>().join("/");
        for _ in 0..MAX_REDIRECTS {
            let response = match self.send(method.clone(), &location, 0, 0) {
                Ok(response) => response,
                Err(error) => return Lookup::Unreachable(error.to_string()),
            };
            commit =
                commit.or(header(&response, "x-repo-commit").filter(|commit| is_hex(commit, 40)).map(String::from));
            match (response.status().as_u16(), header(&response, "location")) {
                (300..=399, Some(path)) if path.starts_with('/') && header(&response, "x-linked-size").is_none() => {
                    location = format!("{origin}{path}");
                }
                (200..=399, _) => return Lookup::Found(Remote::described_by(&response, url, commit)),
                (404, _) => return Lookup::Absent,
                (401 | 403, _) => return Lookup::Denied,
                (405 | 501, _) if method == Method::HEAD => method = Method::GET,
                _ => return Lookup::Unreachable(format!("it answers {}", response.status())),
            }
        }
        Lookup::Unreachable("it redirects without end".into())
    }

    /// What has arrived stays in `destination.incomplete` for the next run, unless it proves corrupt.
    pub fn download(&self, remote: &Remote, name: &str, destination: &Path) -> Result<()> {
        // Another commit may share it.
        if File::open(destination).and_then(|mut file| remote.fault_in(&mut file)).is_ok_and(|fault| fault.is_none()) {
            return Ok(());
        }
        let partial = destination.with_extension("incomplete");
        let opened = File::options().read(true).write(true).create(true).truncate(false).open(&partial);
        let mut file = opened.with_context(|| format!("cannot write {}", partial.display()))?;
        if let Some(size) = remote.size.filter(|&size| size >= ANNOUNCED_BYTES) {
            note(format_args!("downloading {name} ({})", DecimalBytes(size)));
        }
        let bar = byte_bar(name, remote.size.unwrap_or(0));
        loop {
            let resumed = file.metadata()?.len() > 0;
            self.complete(remote, &mut file, &bar)?;
            match remote.fault_in(&mut file)? {
                None => break,
                // The fault may lie in what an earlier run left.
                Some(_) if resumed => file.set_len(0)?,
                Some(fault) => {
                    drop(file);
                    fs::remove_file(&partial)?;
                    bail!("it arrived corrupt, and was not kept: {fault}");
                }
            }
        }
        file.sync_all()?;
        drop(file);
        Ok(fs::rename(partial, destination)?)
    }

    fn complete(&self, remote: &Remote, file: &mut File, bar: &ProgressBar) -> Result<()> {
        let (mut furthest, mut failures) = (file.metadata()?.len(), 0);
        while remote.size.is_none_or(|size| file.metadata().is_ok_and(|file| file.len() < size)) {
            let broken = self.append(remote, file, bar).context("cannot write to the cache")?;
            let length = file.metadata()?.len();
            if broken.is_none() && remote.size.is_none() {
                break;
            }
            failures = if length > furthest { 0 } else { failures + 1 };
            furthest = furthest.max(length);
            if failures == PATIENCE {
                let total = remote.size.map_or(String::new(), |size| format!(" of {size}"));
                let why = broken.unwrap_or_else(|| "the hub sent no more".into());
                bail!(
                    "the download was cut off after {length}{total} bytes ({why}). Run the command again to resume it"
                );
            }
            std::thread::sleep(RETRY_DELAY * failures);
        }
        Ok(())
    }

    /// One request for the rest of the file. Returns why it broke off, if it did; an `Err` is the disk's.
    fn append(&self, remote: &Remote, file: &mut File, bar: &ProgressBar) -> io::Result<Option<String>> {
        let from = file.seek(SeekFrom::End(0))?;
        let response = match self.send(Method::GET, &remote.url, from, MAX_REDIRECTS) {
            Ok(response) => response,
            Err(error) => return Ok(Some(error.to_string())),
        };
        let continues =
            header(&response, "content-range").is_some_and(|range| range.starts_with(&format!("bytes {from}-")));
        match response.status() {
            StatusCode::PARTIAL_CONTENT if continues => {}
            // Some servers ignore the range. What they send overwrites the same bytes.
            StatusCode::OK => file.rewind()?,
            StatusCode::PARTIAL_CONTENT | StatusCode::RANGE_NOT_SATISFIABLE => {
                file.set_len(0)?;
                return Ok(Some("the hub cannot resume it".into()));
            }
            status => return Ok(Some(format!("the hub answers {status}"))),
        }
        bar.set_position(file.stream_position()?);
        // One byte too many is enough to fail the size check.
        let limit = remote.size.map_or(u64::MAX, |size| size.saturating_add(1).saturating_sub(bar.position()));
        let mut body = response.into_body().into_reader().take(limit);
        let mut buffer = vec![0; 1 << 16];
        loop {
            match body.read(&mut buffer) {
                Ok(0) => return Ok(None),
                Ok(count) => {
                    file.write_all(&buffer[..count])?;
                    bar.inc(count as u64);
                }
                Err(error) => return Ok(Some(error.to_string())),
            }
        }
    }
}
