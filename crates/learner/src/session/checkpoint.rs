//! What has been learnt, as files: a checkpoint for this program, and PEFT's layout for others.

use std::borrow::Cow;
use std::collections::HashMap;
use std::rc::Rc;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};
use serde::{Deserialize, Serialize};
use thumbwheel_model::{Adapter, Pace, PeftFiles};
use thumbwheel_reward::RewardHead;

use super::{ExportedFile, Progress, Session, Update};
use crate::{Error, Result};

const VERSION_KEY: &str = "thumbwheel_checkpoint";
const FORMAT_VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct State<'a> {
    /// How many resets of the model came before it.
    resets: u32,
    version: u32,
    /// The id of the last reaction that was learnt.
    learnt: Option<String>,
    history: Cow<'a, [Update]>,
    adapter_config: String,
}

fn corrupt(cause: impl std::fmt::Display) -> Error {
    thumbwheel_model::Error::Corrupt(format!("the stored adapter is damaged: {cause}")).into()
}

impl Session {
    fn peft_files(&self) -> PeftFiles {
        self.progress.borrow().adapter.to_peft(self.model.policy.config(), &self.model.id)
    }

    /// A safetensors file of two byte strings: the state as JSON, and PEFT's weights file.
    pub fn checkpoint(&self) -> Vec<u8> {
        let (log, progress, files) = (self.log.borrow(), self.progress.borrow(), self.peft_files());
        let state = State {
            resets: log.resets_of(&self.model.id),
            version: progress.version,
            learnt: progress.learnt.map(|number| log.reaction(number).id.clone()),
            history: Cow::Borrowed(&progress.history),
            adapter_config: files.config,
        };
        let state = serde_json::to_vec(&state).expect("plain data");
        let parts = [("state", &state), ("adapter", &files.weights)]
            .map(|(name, bytes)| (name, TensorView::new(Dtype::U8, vec![bytes.len()], bytes).expect("sizes agree")));
        let version = HashMap::from([(VERSION_KEY.to_owned(), FORMAT_VERSION.to_string())]);
        safetensors::serialize(parts, Some(version)).expect("two plain tensors")
    }

    /// To be called once the whole log is appended. On an error nothing changes, and learning starts from the log.
    pub fn restore(&self, checkpoint: &[u8]) -> Result<()> {
        let (_, header) = SafeTensors::read_metadata(checkpoint).map_err(corrupt)?;
        let format = header.metadata().as_ref().and_then(|notes| notes.get(VERSION_KEY)?.parse::<u32>().ok());
        let format = format.ok_or_else(|| corrupt("it has no format version"))?;
        if format > FORMAT_VERSION {
            return Err(Error::NewerFormat(format!(
                "the stored adapter has format version {format}, but this Thumbwheel reads up to {FORMAT_VERSION}. Upgrade it"
            )));
        }
        let file = SafeTensors::deserialize(checkpoint).map_err(corrupt)?;
        let part = |name| file.tensor(name).map(|tensor| tensor.data()).map_err(corrupt);
        let state: State = serde_json::from_slice(part("state")?).map_err(corrupt)?;

        let log = self.log.borrow();
        if state.resets < log.resets_of(&self.model.id) {
            return Ok(());
        }
        let number = |id: String| log.number_of(&id).ok_or_else(|| corrupt("its last reaction is not in the log"));
        let learnt = state.learnt.map(number).transpose()?;
        let files = PeftFiles { config: state.adapter_config, weights: part("adapter")?.to_vec() };
        let adapter = Adapter::from_peft(&files, self.model.policy.config())?;
        self.model.policy.set_adapter(&adapter)?;
        self.progress.replace(Progress {
            adapter: Rc::new(adapter),
            version: state.version,
            learnt,
            history: state.history.into_owned(),
        });
        Ok(())
    }

    /// PEFT's two files, and the reward head's if there is one.
    pub async fn export_adapter(&self, pace: &dyn Pace) -> Result<Vec<ExportedFile>> {
        let head = self.head(None, pace).await?;
        let PeftFiles { config, weights } = self.peft_files();
        let mut files = vec![
            ExportedFile { name: PeftFiles::CONFIG_NAME, bytes: config.into_bytes() },
            ExportedFile { name: PeftFiles::WEIGHTS_NAME, bytes: weights },
        ];
        files.extend(head.map(|head| ExportedFile { name: RewardHead::FILE_NAME, bytes: head.to_bytes() }));
        Ok(files)
    }
}
