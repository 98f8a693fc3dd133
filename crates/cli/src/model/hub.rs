//! A model on the Hugging Face hub, kept in the cache that Hugging Face's own libraries use.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow};

use super::download::{Client, Lookup, Remote, is_hex};
use crate::output::note;

pub const DEFAULT_MODEL: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";
const DEFAULT_COMMIT: &str = "12fd25f77366fa6b3b4b768ec3050bf629380bac";

pub struct Repository {
    pub id: String,
    /// A branch or a tag until the hub, or the cache, has said which commit that is.
    revision: String,
    endpoint: String,
    cache: PathBuf,
    client: Client,
    /// Why the hub is not asked, or not asked again.
    offline: Option<String>,
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

fn cache_folder() -> Result<PathBuf> {
    let path = |name| variable(name).map(PathBuf::from);
    let caches = || path("XDG_CACHE_HOME").or_else(|| Some(std::env::home_dir()?.join(".cache")));
    let home = || path("HF_HOME").or_else(|| Some(caches()?.join("huggingface")));
    path("HF_HUB_CACHE")
        .or_else(|| Some(home()?.join("hub")))
        .context("there is no home folder to keep models in. Set HF_HOME")
}

/// Safe both as part of a path and as part of a URL.
fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
        && text.chars().all(|c| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | '.'))
}

impl Repository {
    /// `None` if `model` is not `owner/name` or `owner/name@revision`.
    pub fn new(model: &str) -> Result<Option<Self>> {
        let unpinned = if model == DEFAULT_MODEL { DEFAULT_COMMIT } else { "main" };
        let (id, revision) = model.split_once('@').unwrap_or((model, unpinned));
        if !(id.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name)) && is_name(revision)) {
            return Ok(None);
        }
        let endpoint = variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into());
        let is_on = |value: &String| matches!(value.to_lowercase().as_str(), "1" | "true" | "yes" | "on");
        let mut repository = Self {
            id: id.into(),
            revision: revision.into(),
            endpoint: endpoint.trim_end_matches('/').into(),
            cache: cache_folder()?,
            client: Client::new(variable("HF_TOKEN")),
            offline: variable("HF_HUB_OFFLINE").filter(is_on).map(|_| "HF_HUB_OFFLINE is set".into()),
        };
        repository.settle_revision()?;
        Ok(Some(repository))
    }

    /// Every file then comes from one commit, even if the branch moves meanwhile.
    fn settle_revision(&mut self) -> Result<()> {
        if is_hex(&self.revision, 40) {
            return Ok(());
        }
        let reference = self.folder().join("refs").join(&self.revision);
        let commit = self.look_up("config.json")?.and_then(|remote| remote.commit);
        if let Some(commit) = commit {
            write_creating(&reference, &commit)?;
            self.revision = commit;
        } else if self.offline.is_some()
            && let Some(commit) = fs::read_to_string(reference).ok().filter(|commit| is_hex(commit, 40))
        {
            self.revision = commit;
        }
        Ok(())
    }

    fn folder_name(&self) -> String {
        format!("models--{}", self.id.replace('/', "--"))
    }

    fn folder(&self) -> PathBuf {
        self.cache.join(self.folder_name())
    }

    fn snapshot(&self) -> PathBuf {
        self.folder().join("snapshots").join(&self.revision)
    }

    fn look_up(&mut self, name: &str) -> Result<Option<Remote>> {
        if self.offline.is_some() {
            return Ok(None);
        }
        let escape = |byte: u8| match byte.is_ascii_alphanumeric() || b"-_./".contains(&byte) {
            true => char::from(byte).to_string(),
            false => format!("%{byte:02X}"),
        };
        let escaped: String = name.bytes().map(escape).collect();
        let url = format!("{}/{}/resolve/{}/{escaped}", self.endpoint, self.id, self.revision);
        match self.client.look_up(url) {
            Lookup::Found(remote) => return Ok(Some(remote)),
            Lookup::Absent => {}
            Lookup::Denied if self.snapshot().exists() => self.offline = Some("the hub denies access to it".into()),
            Lookup::Denied => {
                return Err(anyhow!(
                    "the model {} was not found at {}, or is private or gated. Check its name, or set HF_TOKEN",
                    self.id,
                    self.endpoint
                ));
            }
            Lookup::Unreachable(why) => self.offline = Some(format!("{} cannot be reached ({why})", self.endpoint)),
        }
        Ok(None)
    }

    /// The file's place in the cache, after downloading it if need be. `None` if the model has no such file.
    pub fn fetch(&mut self, name: &str) -> Result<Option<PathBuf>> {
        let path = self.snapshot().join(name);
        let known_absent = self.folder().join(".no_exist").join(&self.revision).join(name);
        if path.exists() || known_absent.exists() {
            return Ok(path.exists().then_some(path));
        }
        let Some(remote) = self.look_up(name)? else {
            // Only a commit that is known to exist lacks a file for ever.
            if self.offline.is_none() && is_hex(&self.revision, 40) && self.snapshot().exists() {
                // This only saves a request next time, so a read-only cache may go without.
                let _ = write_creating(&known_absent, "");
            }
            return Ok(None);
        };
        let lock = self.cache.join(".locks").join(self.folder_name()).join(format!("{}.lock", remote.blob));
        write_creating(&lock, "")?;
        let lock = fs::File::open(&lock)?;
        if let Err(fs::TryLockError::WouldBlock) = lock.try_lock() {
            note(format_args!("waiting for another program that is downloading {name}"));
            lock.lock()?;
        }
        let blob = self.folder().join("blobs").join(&remote.blob);
        if !path.exists() {
            create_parent(&blob)?;
            self.client
                .download(&remote, name, &blob)
                .with_context(|| format!("cannot download {name} of {}", self.id))?;
            create_parent(&path)?;
            link(&blob, &path, name).with_context(|| format!("cannot write {}", path.display()))?;
        }
        Ok(Some(path))
    }

    pub fn lacks(&self, name: &str) -> anyhow::Error {
        let Self { id, endpoint, .. } = self;
        match &self.offline {
            Some(why) => anyhow!("{name} of {id} is not in the cache, and {why}"),
            None if self.snapshot().exists() => anyhow!("{id} has no {name}"),
            None => anyhow!("the model {id} was not found: it is not a folder, and {endpoint} has no {name} for it"),
        }
    }
}

fn create_parent(path: &Path) -> Result<()> {
    let parent = path.parent().unwrap_or(path);
    fs::create_dir_all(parent).with_context(|| format!("cannot create {}. HF_HOME moves the cache", parent.display()))
}

fn write_creating(path: &Path, text: &str) -> Result<()> {
    if fs::read_to_string(path).is_ok_and(|old| old == text) {
        return Ok(());
    }
    create_parent(path)?;
    fs::write(path, text).with_context(|| format!("cannot write {}", path.display()))
}

/// Where there are no symbolic links, the snapshot holds the file itself, as in Hugging Face's libraries.
fn link(blob: &Path, path: &Path, name: &str) -> std::io::Result<()> {
    // A link whose blob was deleted.
    let _ = fs::remove_file(path);
    let up = "../".repeat(2 + name.matches('/').count());
    let target = Path::new(&up).join("blobs").join(blob.file_name().unwrap_or_default());
    #[cfg(unix)]
    let linked = std::os::unix::fs::symlink(target, path);
    #[cfg(windows)]
    let linked = std::os::windows::fs::symlink_file(target, path);
    linked.or_else(|_| fs::rename(blob, path))
}
