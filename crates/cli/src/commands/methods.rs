use anyhow::Result;
use serde_json::json;
use thumbwheel_objectives::{METHODS, Method};

use crate::output::Output;

pub fn run(output: &Output) -> Result<()> {
    let width = METHODS.iter().map(|method| method.name.len()).max().unwrap_or(0);
    for Method { name, family, paper, summary, takes, .. } in METHODS {
        let takes = takes.name();
        let line = json!({"name": name, "family": family, "paper": paper, "takes": takes, "summary": summary});
        output.print(&line, || format!("{name:width$}  {summary}\n{:width$}  Takes {takes}. {paper}", ""))?;
    }
    Ok(())
}
