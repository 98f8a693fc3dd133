//! A hub on loopback that holds the pocket model as `test/pocket`, and can misbehave over its weights.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::{fs, io, thread};

use sha2::{Digest, Sha256};

use crate::workspace::pocket_folder;

pub const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
pub const WEIGHTS: &str = "model.safetensors";

#[derive(Default)]
pub struct State {
    pub files: HashMap<String, Vec<u8>>,
    /// The connection drops at this byte of the weights.
    pub cut_at: Option<usize>,
    pub corrupts: bool,
    pub ignores_range: bool,
    pub token: Option<&'static str>,
    pub requests: usize,
    /// The first byte that each request for weights asked for.
    pub weights_from: Vec<usize>,
}

pub struct MockHub {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl MockHub {
    pub fn start() -> Self {
        let file = |entry: io::Result<fs::DirEntry>| {
            let entry = entry.unwrap();
            (entry.file_name().into_string().unwrap(), fs::read(entry.path()).unwrap())
        };
        let files = fs::read_dir(pocket_folder()).unwrap().map(file).collect();
        let state = Arc::new(Mutex::new(State { files, ..State::default() }));
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let hub = Self { url: format!("http://{}", listener.local_addr().unwrap()), state: state.clone() };
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                // A client may hang up at any time.
                let _ = state.lock().unwrap().serve(stream);
            }
        });
        hub
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl State {
    /// As on the real hub, weights are a redirect to another address, and only the redirect has their hash.
    fn serve(&mut self, mut stream: TcpStream) -> io::Result<()> {
        let lines = BufReader::new(&stream).lines().map_while(Result::ok);
        let request: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
        let header = |name: &str| request.iter().find_map(|line| line.strip_prefix(name));
        let path = request.first().and_then(|line| line.split(' ').nth(1)).unwrap_or_default();
        let name = path.rsplit('/').next().unwrap_or_default();
        let origin = stream.local_addr()?;
        self.requests += 1;
        let mut respond = |status: u32, headers: &str, length: usize, body: &[u8]| {
            write!(stream, "HTTP/1.1 {status} -\r\nconnection: close\r\ncontent-length: {length}\r\n{headers}\r\n")?;
            stream.write_all(if header("HEAD ").is_some() { &[] } else { body })
        };
        let is_stored = path.starts_with("/stored/");
        if !is_stored && (!path.starts_with("/test/pocket/") || header("authorization: Bearer ") != self.token) {
            return respond(401, "", 0, &[]);
        }
        let Some(mut bytes) = self.files.get(name).cloned() else { return respond(404, "", 0, &[]) };
        let (size, commit) = (bytes.len(), format!("x-repo-commit: {COMMIT}\r\n"));
        if !name.ends_with(".safetensors") {
            return respond(200, &commit, size, &bytes);
        }
        if !is_stored {
            let linked = format!("x-linked-size: {size}\r\nx-linked-etag: \"{:x}\"\r\n", Sha256::digest(&bytes));
            return respond(302, &format!("{commit}{linked}location: http://{origin}/stored/{name}\r\n"), 0, &[]);
        }
        let from = header("range: bytes=").map_or(0, |range| range.trim_end_matches('-').parse().unwrap());
        self.weights_from.push(from);
        bytes[size - 9] ^= u8::from(self.corrupts);
        let end = self.cut_at.unwrap_or(size);
        if from == 0 || self.ignores_range {
            return respond(200, "", size, &bytes[..end]);
        }
        respond(206, &format!("content-range: bytes {from}-{}/{size}\r\n", size - 1), size - from, &bytes[from..end])
    }
}
