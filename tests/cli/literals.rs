//! Which of the things after a secret's name are literals, and which random literals are public.

use crate::support::Home;
use crate::support::fake::random;
use crate::support::finding::{assert_found, audit_outputs};

fn key(seed: u64) -> String {
    random(seed, 32)
}

#[test]
fn a_literal_is_found_in_a_list_a_call_a_default_or_a_change() {
    assert_found(
        key,
        &[
            r#"{"X-Api-Key":["§"]}"#,
            r#"url.Values{"client_secret":[]string{"§"}}"#,
            "API_KEYS=retired,§",
            "api_keys:\n  - retired\n  - §\n",
            "\"tokens\": [\n    12\t  \"retired\",\n    13\t  \"§\"\n]",
            r#"secret = os.environ.get("SIGNING", "§")"#,
            r#"env_or("SIGNING_SECRET", "§")"#,
            r#"token = ENV["RELAY"] || "§""#,
            r#"signer.SetKey("§");"#,
            r#"manager.setCipherKey(Base64.decode("§"));"#,
            r#"new SecretKeySpec("§".getBytes(), "AES")"#,
            r#"apiKey := []byte("§")"#,
            r#"~ api_key = null -> "§""#,
            "changed RELAY_TOKEN from 'unset' to '§'",
            "config.set :secret, '§'",
            "cipher = { key: '§' }",
        ],
    );
}

#[test]
fn a_literal_is_found_in_each_language_s_declaration_and_assertion() {
    assert_found(
        key,
        &[
            r#"static char secret[33] = "§";"#,
            r#"const TOKEN: &'static str = "§";"#,
            r#"token: str | None = "§""#,
            r#"Dim apiKey As String = "§""#,
            r#"public string Token { get; set; } = "§";"#,
            r#"token ||= "§""#,
            "TOKEN ?= §",
            r#"token <- "§""#,
            "let(:token) { '§' }",
            r##"let secret = r#"§"#;"##,
            "$secret = pack('H*', '§');",
            "expect(user.token).to eq('§')",
            "assert.equal(reply.token, '§')",
            r#"assertEquals("§", reply.getToken());"#,
        ],
    );
}

#[test]
fn a_random_value_is_found_under_a_name_that_says_little() {
    assert_found(
        key,
        &[
            r#"String key = "§";"#,
            "maps.key=§",
            "$aes->setKey(hex2bin('§'));",
            "noncekey: §",
            r#"{"userKey": "§"}"#,
            r#"params.put("weatherKey", "§");"#,
            r#"fakeToken = "§""#,
            r#"requestToken = "§""#,
            "config.pepper = '§'",
        ],
    );
}

#[test]
fn a_short_or_typed_secret_is_found() {
    let values = ["q7Zk2Xw9Lp4v", "b8Rt3Nq6Vz1k", "sdkjfh239847", "harbourAtD@wn2031", "w5Hq8Zx2Kd"];
    let texts = ["SECRET_KEY = §", "/feed?token=§&page=2", "token = '§'", "secret: '§'", "pass: '§'"];
    for (value, text) in values.into_iter().zip(texts) {
        assert_eq!(audit_outputs([text.replace('§', value)]).values(), [value]);
    }
}

#[test]
fn both_sides_of_a_change_and_every_private_part_of_a_web_key_are_redacted() {
    let parts = [1, 2, 3].map(|seed| random(seed, 342));
    let (modulus, old, new) = (random(4, 683), key(5), key(6));
    let [d, p, qi] = &parts;
    let home = Home::with_output(&format!(
        "~ password = \"{old}\" -> \"{new}\"\n{{\"d\": \"{d}\", \"kty\": \"RSA\", \"n\": \"{modulus}\", \"p\": \"{p}\", \"qi\": \"{qi}\"}}"
    ));
    home.redact(&[]).exits(0);
    assert!(parts.iter().chain([&old, &new]).all(|value| home.holders(value).is_empty()));
    assert_eq!(home.holders(&modulus).len(), 1);
}

#[test]
fn a_value_that_code_joins_from_strings_is_one_secret_and_goes_whole() {
    let pieces = [1, 2, 3, 4, 5].map(|seed| random(seed, 60));
    let [one, two, three, four, five] = &pieces;
    let home = Home::with_output(&format!(
        "String token = \"{one}\"\n    + \"{two}\";\n\
         String jwk = \"{{\\\"kty\\\":\\\"RSA\\\",\\\"d\\\":\\\"{three}\" +\n  \"{four}\" +\n  \"{five}\\\"}}\";"
    ));
    // A private key is the worse leak, and so comes first.
    assert_eq!(home.audit(&[]).values(), [pieces[2..].concat(), pieces[..2].concat()]);
    home.redact(&[]).exits(0);
    assert!(pieces.iter().all(|piece| home.holders(piece).is_empty()));
}

#[test]
fn a_part_of_a_web_key_that_a_manual_breaks_over_lines_goes_whole() {
    let pieces = [random(1, 54), random(2, 50), random(3, 18)];
    let home =
        Home::with_output(&format!("{{\"kty\": \"EC\",\n \"d\"  : \"{}\"}}", pieces.join("\n        ")));
    home.redact(&[]).exits(0);
    assert!(pieces.iter().all(|piece| home.holders(piece).is_empty()));
}

#[test]
fn what_stands_for_a_value_or_is_public_is_no_finding() {
    let texts = [
        "DB_PASSWORD=<pick 2 words and a number>",
        "DB_PASSWORD=${DB_PASSWORD:-\"`openssl rand -hex 8`\"}",
        "PASSWORD = \"###LEDGER2_PWD###\"",
        "<input type=\"password\" value=\"@site.relay2.map(_.password)\"/>",
        "fields = [\"username\", \"password\", \"address2\"]",
        "login.password=Wachtwoord\nreset.password=NeuesPasswort",
        "password = raw.decode('ISO-8859-1')",
        "token = client.get('§')",
        "getToken(\"§\")",
        "secret := PubKey{ID: 7, Key: \"§\"}",
        "token: &#39;public&#39;",
        "vectors = {\"pass\", \"§\"}",
        "debian_repokey: §",
        "sampleKey = 'AAAAB3NzaC1yc2EA§§'",
        "vapid_key: BK§§x7Qm2Zp9Lw4Rt8Vb3Nc6H=",
        "msgstr \"Mot de passe expiré&nbsp;?\"",
        "token = 'eyJhbGciOiJub25lIn0.eyJzdWIiOiJxN1prMlhwIn0.'",
        "TOKEN_RESOURCE=§",
        "<Row key=\"§\" />",
        "monkey: §\nrsapublickey: §",
        "log(\"§\", token)",
        "token = 'token123abc'\nfakeToken = 'harbour2031'",
        "nkey: UBK7QZ2XW4LP6VN3RT5HD7JM2YC4FG6SA3EK5QZ7XW2LP4VN6RT3HD5J",
        "openssl pkcs12 -export -password \"pass:$pfxPhrase\"",
        "{ key: '§', label: 'first' }",
        "https://graph.internal/v1/delta?$deltatoken=§",
        "avatar_key: 'uploads/§/small.webp'",
        "https://ci.internal/badge.svg?token=§",
        "HashPassword(\"password\", \"§\", 5000)",
        "spec:\n  encryptedData:\n    api_key: §§\n",
    ];
    let report = audit_outputs(texts.map(|text| text.replace('§', &key(1))));
    assert_eq!(report.values(), [""; 0]);
}

#[test]
fn verbose_names_the_dismissal() {
    let home = Home::with_output(&format!("DB_PASSWORD=<the password>\nskip_token={}", key(1)));
    home.run(&["audit", "-v"]).exits(0).says("[slot]").says("[cursor]");
}
