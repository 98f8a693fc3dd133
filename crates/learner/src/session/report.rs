//! A short account of a session, in Markdown.

use std::collections::BTreeMap;

use thumbwheel_feedback::{Rating, Verdict};

use super::{Session, Update};

fn kind(verdict: &Verdict) -> &'static str {
    match verdict {
        Verdict::Rating { rating: Rating::Up, .. } => "Thumbs up",
        Verdict::Rating { rating: Rating::Down, .. } => "Thumbs down",
        Verdict::Rating { rating: Rating::Love, .. } => "Hearts",
        Verdict::Preference { .. } => "Preferences",
        Verdict::Tie { .. } => "Ties",
        Verdict::Ranking { .. } => "Rankings",
        Verdict::Edit { .. } => "Edits",
        Verdict::Comment { .. } => "Comments",
        Verdict::Spans { .. } => "Marked spans",
        Verdict::Retraction { .. } => "Retractions",
    }
}

fn update_row(update: &Update) -> String {
    let figure =
        |name: &str| update.metrics.get(name).copied().flatten().map_or(String::new(), |value| format!("{value:.3}"));
    let (version, method, note) = (update.version, &update.method, update.note.as_deref().unwrap_or(""));
    format!("| {version} | {method} | {} | {} | {} | {note} |\n", figure("loss"), figure("kl"), figure("entropy"))
}

impl Session {
    pub fn report(&self) -> String {
        let (log, mut counts) = (self.log.borrow(), BTreeMap::new());
        for (number, _) in log.standing(&self.model.id).filter(|&(_, own)| own) {
            *counts.entry(kind(&log.reaction(number).verdict)).or_insert(0) += 1;
        }
        let counts: String = counts.iter().map(|(kind, count)| format!("| {kind} | {count} |\n")).collect();
        let updates: String = self.progress.borrow().history.iter().map(update_row).collect();
        let (status, model) = (self.status(), self.model.id.replace(['`', '\n', '\r'], " "));
        format!(
            "# Thumbwheel report\n\n\
             `{model}` is at version {}, from {} reactions, of which {} are still to be learnt.\n\n\
             ## Reactions\n\n| Kind | Count |\n|---|---|\n{counts}\n\
             ## Updates\n\n| Version | Method | Loss | KL a token | Entropy | Note |\n|---|---|---|---|---|---|\n{updates}",
            status.version, status.reactions, status.pending,
        )
    }
}
