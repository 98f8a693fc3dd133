//! The loop that the page and `thumbwheel simulate` both run: chat, log the reactions, learn from each in turn.
//!
//! Its calls interleave on one thread, so it keeps its state in cells and holds no borrow across an await.

mod chat;
mod checkpoint;
mod learn;
mod replay;
mod report;
mod scores;
mod types;

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use thumbwheel_feedback::{Log, Record};
use thumbwheel_model::{Adapter, AdapterSpec};

pub use self::types::*;
use crate::{Model, Result, Stepper};

const DEFAULT_METHOD: &str = "thumbs";

#[derive(Clone, Debug, Default)]
pub struct SessionOptions {
    pub seed: u64,
    pub method: Option<String>,
    pub learning_rate: Option<f32>,
    pub beta: Option<f32>,
    /// Where learning starts, and where a reset returns to.
    pub adapter: Option<Adapter>,
}

/// All that has been learnt. It changes only as a whole.
struct Progress {
    adapter: Rc<Adapter>,
    version: u32,
    /// The number in the log of the last reaction that was learnt.
    learnt: Option<usize>,
    history: Vec<Update>,
}

pub struct Session {
    model: Model,
    options: SessionOptions,
    stepper: RefCell<Rc<Stepper>>,
    log: RefCell<Log>,
    progress: RefCell<Progress>,
    fitted: RefCell<Option<scores::Fitted>>,
    base_replies: RefCell<HashMap<chat::PreviewKey, String>>,
}

fn start(model: &Model, options: &SessionOptions) -> Result<Progress> {
    let config = model.policy.config();
    let adapter = match &options.adapter {
        Some(adapter) => adapter.clone(),
        None => Adapter::fresh(config, AdapterSpec::new(config, None, None)?, options.seed),
    };
    model.policy.set_adapter(&adapter)?;
    Ok(Progress { adapter: Rc::new(adapter), version: 0, learnt: None, history: Vec::new() })
}

fn stepper(model: &Model, options: &SessionOptions, method: &str) -> Result<Rc<Stepper>> {
    let method = thumbwheel_objectives::method(method)?;
    Ok(Rc::new(Stepper::new(model.clone(), method, options.learning_rate, options.beta)?))
}

impl Session {
    pub fn new(model: Model, options: SessionOptions) -> Result<Self> {
        Ok(Self {
            stepper: RefCell::new(stepper(&model, &options, options.method.as_deref().unwrap_or(DEFAULT_METHOD))?),
            progress: RefCell::new(start(&model, &options)?),
            log: RefCell::default(),
            fitted: RefCell::default(),
            base_replies: RefCell::default(),
            model,
            options,
        })
    }

    pub fn model(&self) -> &Model {
        &self.model
    }

    /// Takes effect from the next reaction that is learnt.
    pub fn set_method(&self, name: &str) -> Result<()> {
        self.stepper.replace(stepper(&self.model, &self.options, name)?);
        Ok(())
    }

    /// The stored form of a record that [`Self::append`] would take.
    pub fn encode(&self, record: &Record) -> Result<String> {
        self.log.borrow().check(record)?;
        Ok(record.to_line()?)
    }

    /// A reset of this model must not be appended while [`Self::learn`] is under way.
    pub fn append(&self, record: Record) -> Result<()> {
        let resets_us = matches!(&record, Record::Reset(reset) if reset.model == self.model.id);
        self.log.borrow_mut().append(record)?;
        if resets_us {
            self.progress.replace(start(&self.model, &self.options)?);
        }
        Ok(())
    }

    pub fn status(&self) -> SessionStatus {
        let progress = self.progress.borrow();
        let (mut reactions, mut pending, mut carried_over) = (0, 0, 0);
        for (number, own) in self.log.borrow().standing(&self.model.id) {
            reactions += usize::from(own);
            pending += usize::from(own && Some(number) > progress.learnt);
            carried_over += usize::from(!own);
        }
        let method = self.stepper.borrow().method.name.into();
        SessionStatus {
            version: progress.version,
            method,
            reactions,
            pending,
            carried_over,
            reward_ready: self.can_fit_head(),
        }
    }

    /// The latest updates, oldest first.
    pub fn history(&self) -> Vec<Update> {
        self.progress.borrow().history.clone()
    }
}
