//! A password that may also be a name: the evidence is weighed, and a doubt is never a clean run.

use crate::support::Home;
use crate::support::fake::random;
use crate::support::logs::{CLAUDE, Turn};

const PASSWORD: &str = "Harbour2031";

/// A conversation that printed `output`, in a project with this `.env` file.
fn project_with(env: &str, output: &str) -> Home {
    let home = Home::new();
    home.write("shop/.env", env);
    home.write(CLAUDE, Turn { project: &home.text("shop"), ..Turn::reading(output) }.claude());
    home
}

#[test]
fn a_substitution_or_an_arrow_is_no_use_as_a_name() {
    for use_ in ["sed -i 's/password: .*/password: §/' a.yml", r"perl -pe 's/\$PW/§/g'", "so §->Tulip2032"]
    {
        let output = format!("log in with §\n{use_}").replace('§', PASSWORD);
        let home = project_with(&format!("DB_PASSWORD={PASSWORD}"), &output);
        home.redact(&["--no-record"]).exits(0);
        assert_eq!(home.holders(PASSWORD), ["shop/.env"], "{use_}");
    }
}

#[test]
fn one_odd_use_of_a_kept_password_is_a_doubt_that_the_user_settles() {
    for use_ in ["cd /srv/§/", "§()", "import §"] {
        let output = format!("log in with §\n{use_}").replace('§', PASSWORD);
        let home = project_with(&format!("DB_PASSWORD={PASSWORD}"), &output);
        let id = home.audit(&[]).id(PASSWORD).to_owned();
        home.redact(&["--no-record"]).exits(1).says("also used as a name").says(&id);
        assert_eq!(home.audit(&[]).code, 1, "{use_}");
        assert!(!home.feed(&["filter", "--env-file", "shop/.env"], &output).stdout.contains(PASSWORD));

        let elsewhere = Home::new();
        home.run(&["export", CLAUDE, "-o", &elsewhere.text("copy")]).exits(0);
        assert!(elsewhere.holders(PASSWORD).is_empty() && !elsewhere.holders("log in with").is_empty());

        home.redact(&["--no-record", "--leak", &id]).exits(0);
        assert_eq!(home.holders(PASSWORD), ["shop/.env"], "{use_}");
    }
}

#[test]
fn a_kept_password_that_is_clearly_a_name_is_no_doubt() {
    let name = "ledger_service2";
    for (env, output) in [
        ("DB_PASSWORD=§\nPOSTGRES_DB=§", "restart §"),
        ("DB_PASSWORD=§", "from §.models import Item\nopen §/main.py\nrestart §"),
    ] {
        let home = project_with(&env.replace('§', name), &output.replace('§', name));
        let before = home.read(CLAUDE);
        home.redact(&["--no-record"]).exits(0);
        assert_eq!((home.read(CLAUDE), home.audit(&[]).code), (before, 0), "{env}");
    }
}

#[test]
fn a_guess_that_code_imports_or_calls_is_a_name_even_with_digits() {
    for use_ in ["import k8s2ecs9", "k8s2ecs9(cluster, plan)"] {
        let home = Home::with_output(&format!("password: \"k8s2ecs9\"\n{use_}\nk8s2ecs9 is slow"));
        home.redact(&["--no-record"]).exits(0);
        let log = home.read(CLAUDE);
        assert!(log.contains(use_) && log.contains("k8s2ecs9 is slow") && log.contains("REDACTED"), "{log}");
    }
}

#[test]
fn any_value_of_words_is_left_if_it_is_unusually_common() {
    let key = random(1, 24);
    for words in [PASSWORD, "velvet harbour morning"] {
        let output = format!("see {words} and {key} here\n").repeat(40);
        let home = project_with(&format!("DB_PASSWORD='{words}'\nAPI_KEY={key}"), &output);
        home.redact(&["--no-record"]).exits(1).says("Unusually common");
        assert!(home.read(CLAUDE).matches(words).count() >= 40 && !home.read(CLAUDE).contains(&key));
    }
}

#[test]
fn names_of_things_commands_and_remarks_are_not_secrets() {
    let ordinary = [
        "wildcard-shop-tls",
        "quay-regcred-2",
        "X-Shop-Api-Key",
        "prod/shop-admin",
        "pass show shop/db",
        "rotated-by-puppet",
        "ExFxBxDxCxegedabagacad",
        "pwgen --secure 24",
    ];
    let mut secrets = ["velvet-harbour-morning", "marrow-gate-evening", "Harbour2031", "Lantern2032"];
    let home = project_with(
        "SESSION_SECRET=velvet-harbour-morning\nA_PASSWORD=`pass show shop/db`\n# DB_PASSWORD=Harbour2031\n",
        &[&ordinary[..], &secrets].concat().join(" , "),
    );
    home.write(
        "shop/prod.tfvars",
        "tls_secret = \"wildcard-shop-tls\"\nregistry_secret = \"quay-regcred-2\"\napi_key_header = \"X-Shop-Api-Key\"\n\
         aws_credentials = \"prod/shop-admin\"\njwt_secret = \"marrow-gate-evening\"\n",
    );
    home.write("shop/.envrc", "export DB_PASSWORD=`pass show shop/db`\n");
    home.write(".netrc", "# password rotated-by-puppet\nmachine a.internal login ann password Lantern2032\n");
    home.write(".zshrc", "export LSCOLORS=ExFxBxDxCxegedabagacad\nalias mkpassword='pwgen --secure 24'\n");
    secrets.sort_unstable();
    assert_eq!(home.audit(&[]).values(), secrets);
}

#[test]
fn verbose_prints_no_text_from_an_env_file() {
    let last_line = random(1, 22);
    let home = project_with(&format!("PORT=3000\n{last_line}==\n"), "nothing");
    let output = home.run(&["audit", "-vv"]).says(".env:2: not searched for");
    assert!(!output.both().contains(&last_line));
}
