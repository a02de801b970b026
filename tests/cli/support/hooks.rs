//! Events as agents send them to a hook.

use serde_json::{Value, json};

use super::Home;

/// The hook's answer to an event in the project `shop`. Of several lines, it is the last.
pub fn answer(home: &Home, agent: &str, name: &str, mut event: Value) -> Value {
    event["hook_event_name"] = name.into();
    event["cwd"] = home.text("shop").into();
    let output = home.feed(&["hook", "run", "--agent", agent], event.to_string()).exits(0);
    serde_json::from_str(output.stdout.lines().last().unwrap()).unwrap()
}

/// What the model gets when a tool prints `text`, which has to hold a secret.
pub fn shown(home: &Home, text: &str) -> String {
    let answer = answer(home, "pi", "after-tool", json!({"tool_response": text}));
    answer["masked"].as_str().expect("nothing was masked").to_owned()
}

/// A call of a tool that writes `content` to a file.
pub fn edit_of(tool: &str, path: &str, content: &str) -> Value {
    json!({"tool_name": tool, "tool_input": {"file_path": path, "content": content}})
}

/// `text` with `TAG` in place of each marker's tag, which differs from home to home.
pub fn without_tags(text: &str) -> String {
    regex::Regex::new(r"(REDACTED_\w+?_)\d{10}").unwrap().replace_all(text, "${1}TAG").into_owned()
}

/// The ids of secrets that a message names.
pub fn ids_in(message: &str) -> Vec<&str> {
    let words = message.split(|letter: char| !letter.is_ascii_alphanumeric());
    words.filter(|word| word.len() == 12 && word.bytes().all(|byte| byte.is_ascii_hexdigit())).collect()
}
