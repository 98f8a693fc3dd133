#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ObjectiveError {
    #[error("there is no method named {name:?}; the methods are {known}")]
    UnknownMethod { name: String, known: String },
    #[error("{0}")]
    InvalidSettings(String),
    #[error("{0}")]
    InvalidBatch(String),
    #[error("{0} is not finite, so no step was taken")]
    NotFinite(String),
}

pub(crate) type Result<T> = std::result::Result<T, ObjectiveError>;
