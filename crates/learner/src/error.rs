use thumbwheel_feedback::LogError;
use thumbwheel_objectives::ObjectiveError;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Model(#[from] thumbwheel_model::Error),
    #[error(transparent)]
    Objective(#[from] ObjectiveError),
    #[error(transparent)]
    Log(#[from] LogError),
    /// The user's reward, or rater, failed.
    #[error("{0}")]
    Reward(String),
    #[error("{0}")]
    Input(String),
    #[error("{0}")]
    NewerFormat(String),
}

impl Error {
    /// A stable name for programs to match on.
    pub fn code(&self) -> &'static str {
        match self {
            Error::Model(error) => error.code(),
            Error::Log(error) => error.code(),
            Error::Objective(_) | Error::Input(_) => "invalid_argument",
            Error::Reward(_) => "reward_failed",
            Error::NewerFormat(_) => "newer_format",
        }
    }
}
