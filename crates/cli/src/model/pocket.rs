//! The pocket model, built into the program.

macro_rules! pocket_file {
    ($name:literal) => {
        ($name, include_bytes!(concat!("../../../../models/pocket/", $name)))
    };
}

static FILES: [(&str, &[u8]); 6] = [
    pocket_file!("config.json"),
    pocket_file!("generation_config.json"),
    pocket_file!("model.safetensors"),
    pocket_file!("prompts.json"),
    pocket_file!("tokenizer.json"),
    pocket_file!("tokenizer_config.json"),
];

pub fn file(name: &str) -> Option<&'static [u8]> {
    FILES.iter().find(|file| file.0 == name).map(|file| file.1)
}

/// Prompts inside its world, none of them among those held out for measuring. One a line.
pub fn teaching_prompts() -> String {
    #[derive(serde::Deserialize)]
    struct Prompts {
        teach: Vec<String>,
    }
    let prompts = file("prompts.json").and_then(|bytes| serde_json::from_slice::<Prompts>(bytes).ok());
    prompts.expect("the pocket model comes with its prompts").teach.join("\n")
}
