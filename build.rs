//! Turns the TOML under `rules/` into JSON, which `src/data.rs` embeds. A hook starts for every tool call, and JSON is
//! several times quicker to read.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::Value;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=rules");
    convert_folder(Path::new("rules"), &PathBuf::from(env::var("OUT_DIR")?))?;
    Ok(())
}

/// Writes `NAME.json` into `output` for each file and folder, and returns them as a list in the order of their names.
fn convert_folder(folder: &Path, output: &Path) -> Result<Value, Box<dyn Error>> {
    let mut paths =
        fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    paths.sort();
    fs::create_dir_all(output)?;
    let mut documents = Vec::new();
    for path in paths {
        let target = output.join(path.file_name().unwrap_or_default());
        let document = if path.is_dir() {
            convert_folder(&path, &target)?
        } else if path.extension().is_some_and(|ending| ending == "toml") {
            toml::from_slice(&fs::read(&path)?).map_err(|error| format!("{}: {error}", path.display()))?
        } else {
            continue;
        };
        fs::write(target.with_extension("json"), document.to_string())?;
        documents.push(document);
    }
    Ok(Value::Array(documents))
}
