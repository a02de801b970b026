//! A hook's markers: each names one value, which is put back in an edit of its own file and nowhere else.

use serde_json::{Value, json};

use crate::support::Home;
use crate::support::fake::{self, password, token};
use crate::support::hooks::{answer, edit_of, shown};

fn login(password: &str) -> String {
    format!("login(\"ann\", password=\"{password}\")\n")
}

/// What Claude Code is told about a call.
fn verdict(home: &Home, call: Value) -> Value {
    answer(home, "claude-code", "PreToolUse", call)["hookSpecificOutput"].take()
}

fn is_denied(verdict: &Value) -> bool {
    verdict["permissionDecision"] == "deny" && verdict.get("updatedInput").is_none()
}

#[test]
fn a_marker_is_the_same_in_every_event_and_differs_by_value_and_by_home() {
    let (home, other_home) = (Home::new(), Home::new());
    let marker = shown(&home, &token(1));
    assert!(shown(&home, &format!("{} {}", token(2), token(1))).ends_with(&format!(" {marker}")));
    assert!(marker != shown(&home, &token(2)) && marker != shown(&other_home, &token(1)));
    assert!(home.holders(&token(1)).is_empty());
}

#[test]
fn a_file_that_is_written_back_as_it_was_shown_is_the_same_file() {
    let home = Home::new();
    home.write("shop/.env", format!("DB_PASSWORD={}\nADMIN_PASSWORD='p@ss \"word\" 2031/é'\n", password(1)));
    let pieces = [
        login(&password(2)),
        fake::key_lines(1).join("\n"),
        format!("  stripe: {}", fake::base64(format!("key is {}", token(1)))),
        format!("mysql -p{} shop && echo {}", password(1), token(2)),
        r#"ADMIN = "p@ss \"word\" 2031/é""#.to_owned(),
        "url = p%40ss%20%22word%22%202031%2F%C3%A9".to_owned(),
        format!("{{\"token\": \"{}\", \"REDACTED_FIELDS\": []}}", token(3)),
    ];
    let mut random = fastrand::Rng::with_seed(31);
    for round in 0..6 {
        let mut chosen = pieces.to_vec();
        random.shuffle(&mut chosen);
        let file = chosen[round / 2..].join("\n").replace('\n', ["\n", "\r\n"][round % 2]);
        home.write("shop/app.py", &file);
        let masked = shown(&home, &file);
        assert!(!masked.contains(&password(2)) && !masked.contains("word\\\" 2031"), "{masked}");
        let verdict = verdict(&home, edit_of("Write", "app.py", &masked));
        assert_eq!(verdict["updatedInput"]["content"], file, "{verdict}");
        assert!(verdict.get("permissionDecision").is_none());
    }
}

#[test]
fn a_marker_is_restored_nowhere_but_in_the_agent_s_own_edit_of_its_file() {
    let home = Home::new();
    home.write("shop/test.py", login(&password(1)));
    home.write("shop/other.py", login(&password(2)));
    let line = shown(&home, &login(&password(1)));
    assert!(!is_denied(&verdict(&home, edit_of("Write", &home.text("shop/test.py"), &line))));
    let calls = [
        edit_of("Write", "other.py", &line),
        edit_of("Write", "new.py", &line),
        json!({"tool_name": "Write", "tool_input": {"file_path": "test.py", "path": "new.py", "content": line}}),
        edit_of("mcp__github__write_file", "test.py", &line),
        edit_of("Write", "test.py", &format!("{line}{}", shown(&home, &login(&password(2))))),
        edit_of("Write", "test.py", &line[..line.len() - 5]),
        json!({"tool_name": "Bash", "tool_input": {"command": format!("echo '{line}' > test.py"), "path": "test.py"}}),
        json!({"tool_name": "WebFetch", "tool_input": {"url": format!("https://example.com/?{line}")}}),
        json!({"tool_name": "mcp__vault__put", "tool_input": {"entries": {line.clone(): 1}}}),
    ];
    for call in calls {
        let verdict = verdict(&home, call.clone());
        assert!(is_denied(&verdict) && !verdict.to_string().contains(&password(1)), "{call}");
    }
    home.write("shop/test.py", login(&password(3)));
    assert!(is_denied(&verdict(&home, edit_of("Write", "test.py", &line))));
    home.write("shop/test.py", login(&password(1)) + &line);
    assert!(is_denied(&verdict(&home, edit_of("Write", "test.py", &line))));
}

#[test]
fn each_agent_gets_the_restored_input_in_its_own_terms_or_a_denial_with_a_way_on() {
    let home = Home::new();
    home.write("shop/test.py", login(&password(1)));
    let line = shown(&home, &login(&password(1)));
    let mut call = edit_of("replace", "test.py", &line);
    call["tool_input"]["instruction"] = line.clone().into();
    let input = &answer(&home, "gemini-cli", "BeforeTool", call)["hookSpecificOutput"]["tool_input"];
    assert_eq!((&input["content"], &input["instruction"]), (&json!(login(&password(1))), &json!(line)));
    let call = json!({"tool_name": "edit", "tool_input": {"path": "test.py", "edits": [{"oldText": line}]}});
    assert_eq!(answer(&home, "pi", "before-tool", call)["input"]["edits"][0]["oldText"], login(&password(1)));

    for (agent, name) in
        [("copilot-cli", "PreToolUse"), ("qwen-code", "PreToolUse"), ("cursor", "preToolUse")]
    {
        let said = answer(&home, agent, name, edit_of("Write", "test.py", &line)).to_string();
        assert!(said.contains("deny") && said.contains("agentlogs allow ID") && !said.contains(&password(1)));
    }
    let id = home.audit(&["shop/test.py"]).leak(&password(1))["id"].clone();
    home.run(&["allow", id.as_str().unwrap(), "shop/test.py"]).exits(0);
    assert_eq!(answer(&home, "pi", "after-tool", json!({"tool_response": login(&password(1))})), json!({}));
    assert_eq!(
        verdict(&home, edit_of("Write", "test.py", &line))["updatedInput"]["content"],
        login(&password(1))
    );
}

#[test]
fn a_patch_gets_each_file_s_own_values_only_if_it_applies() {
    let home = Home::new();
    let [first, second] = [1, 2].map(|seed| login(&password(seed)));
    home.write("shop/a.py", format!("import x\n{first}"));
    home.write("shop/b.py", &second);
    let [first_shown, second_shown] = [&first, &second].map(|line| shown(&home, line));
    let patch = |body: &str| format!("*** Begin Patch\n{body}*** End Patch\n");
    let ask = |body: &str| {
        let call =
            json!({"tool_name": "apply_patch", "tool_input": {"command": patch(body), "path": "a.py"}});
        answer(&home, "codex", "PreToolUse", call)["hookSpecificOutput"].take()
    };
    let both =
        |a: &str, b: &str| format!("*** Update File: a.py\n@@\n import x\n-{a}+ {a}*** Add File: b.py\n+{b}");
    assert_eq!(
        ask(&both(&first_shown, &second_shown))["updatedInput"]["command"],
        patch(&both(&first, &second))
    );
    let refused = [
        both(&second_shown, &first_shown),
        format!("*** Update File: b.py\n@@\n *** Update File: a.py\n+{first_shown}"),
        format!("*** Update File: a.py\n*** Move to: c.py\n@@\n-{first_shown}+ {first_shown}"),
        format!("*** Update File: a.py\n@@\n import y\n-{first_shown}"),
    ];
    for body in refused {
        assert!(is_denied(&ask(&body)), "{body}");
    }
}

#[test]
fn an_edit_that_fails_does_not_quote_the_value_that_was_put_back() {
    let home = Home::new();
    home.write("shop/test.py", login(&password(1)));
    let mut event = edit_of("edit", "test.py", &password(1));
    event["tool_response"] = format!("Found 2 matches of {}", password(1)).into();
    assert!(answer(&home, "pi", "after-tool", event)["masked"].as_str().unwrap().contains("of REDACTED_"));
}

#[test]
fn with_nowhere_to_keep_a_key_output_is_still_masked_and_nothing_is_restored() {
    let home = Home::new();
    home.write(".local/state", "a file");
    home.write("shop/keys.txt", token(1));
    assert_eq!(shown(&home, &token(1)), "REDACTED_STRIPE_LIVE_KEY");
    assert!(is_denied(&verdict(&home, edit_of("Write", "keys.txt", "REDACTED_STRIPE_LIVE_KEY"))));
}

#[test]
fn a_marker_with_no_tag_is_denied_unless_it_is_the_file_s_own_text_or_only_sought() {
    let home = Home::new();
    home.write("shop/docs.md", "REDACTED_GENERIC_PASSWORD_1 is a marker");
    let is_denied = |tool: &str, path: &str, text: &str| {
        let event = json!({"tool_name": tool, "tool_input": {"file_path": path, "content": text}});
        answer(&home, "claude-code", "PreToolUse", event)["hookSpecificOutput"]["permissionDecision"]
            == "deny"
    };
    assert!(is_denied("Write", ".env", "DB_PASSWORD=REDACTED_GENERIC_PASSWORD_1"));
    assert!(is_denied("Write", ".env", "DB_PASSWORD=REDACTED_GENERIC_"));
    assert!(!is_denied("Write", "docs.md", "REDACTED_GENERIC_PASSWORD_1 is still a marker"));
    assert!(!is_denied("Write", "log.py", "REDACTED_FIELDS = []"));
    assert!(!is_denied("Grep", ".", "REDACTED_GENERIC_PASSWORD_1"));
}
