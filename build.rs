//! Turns the TOML under `rules/` into JSON, which `src/data.rs` embeds. A hook starts for every tool call, and JSON is
//! several times quicker to read.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs};

use serde_json::{Value, json};

/// The fields of a rule that have no part in finding a value. They are more than half of the rules' text.
const FOR_READERS: [&str; 5] = ["examples", "counterexamples", "reference", "unconfirmed", "revoke"];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=rules");
    let output = PathBuf::from(env::var("OUT_DIR")?);
    convert_folder(Path::new("rules"), &output)?;
    write_extracts(&output)
}

/// Writes the parts of the rules and the agents that a hook needs, so that it does not have to read the rest.
fn write_extracts(output: &Path) -> Result<(), Box<dyn Error>> {
    let agents = read_list(&output.join("agents.json"))?;
    let rule_files =
        [read_list(&output.join("secrets.json"))?, read_list(&output.join("pii.json"))?].concat();
    let hooked = agents.iter().filter(|agent| agent.get("hooks").is_some());
    let rules = rule_files.iter().flat_map(|file| items(&file["rule"]));
    let extracts: [(&str, Value); 3] = [
        ("hooks.json", hooked.map(|agent| fields_of(agent, |key| ["id", "hooks"].contains(&key))).collect()),
        ("agents-for-masking.json", agents.iter().filter_map(agent_for_masking).collect()),
        (
            "rules-for-masking.json",
            rules.map(|rule| fields_of(rule, |key| !FOR_READERS.contains(&key))).collect(),
        ),
    ];
    for (name, extract) in extracts {
        fs::write(output.join(name), extract.to_string())?;
    }
    Ok(())
}

/// Where the agent keeps its credentials and, if it has hooks, what those need. `None` if it has neither.
fn agent_for_masking(agent: &Value) -> Option<Value> {
    let has_hooks = agent.get("hooks").is_some();
    let mut extract = fields_of(agent, |key| {
        ["id", "name", "evidence", "hooks"].contains(&key) || has_hooks && key == "conversation"
    });
    let mut roots = Vec::new();
    for root in items(&agent["root"]) {
        if root["rest"] == "credential" {
            roots.push(root.clone());
        } else if let Some(credentials) = root.get("credentials") {
            roots.push(json!({"paths": root["paths"], "credentials": credentials, "rest": "skip"}));
        }
    }
    if roots.is_empty() && !has_hooks {
        return None;
    }
    extract["root"] = roots.into();
    Some(extract)
}

fn read_list(path: &Path) -> Result<Vec<Value>, Box<dyn Error>> {
    Ok(serde_json::from_slice(&fs::read(path)?)?)
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

/// The object with only the keys that are wanted.
fn fields_of(object: &Value, is_wanted: impl Fn(&str) -> bool) -> Value {
    let fields = object.as_object().into_iter().flatten().filter(|(key, _)| is_wanted(key));
    fields.map(|(key, value)| (key, value.clone())).collect()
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
