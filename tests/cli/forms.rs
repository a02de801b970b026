//! The forms in which a name and its value can stand.

use crate::support::Home;
use crate::support::fake::{random, token};
use crate::support::finding::{assert_found, audit_outputs};

fn password(seed: u64) -> String {
    format!("{}7!{}", random(seed, 6), random(!seed, 6))
}

fn key(seed: u64) -> String {
    random(seed, 32)
}

/// Each value must be reported whole in its template, and nothing else with it.
#[track_caller]
fn assert_each_found(cases: &[(&str, &str)]) {
    let report = audit_outputs(cases.iter().map(|(value, template)| template.replace('§', value)));
    let mut values: Vec<&str> = cases.iter().map(|(value, _)| *value).collect();
    values.sort_unstable();
    assert_eq!(report.values(), values);
}

#[test]
fn labels_in_any_language_and_in_prose() {
    assert_found(
        password,
        &[
            "数据库密码：§，用户名 root",
            "密码是§请登录",
            "管理员密码为 §",
            "密碼＝§",
            "パスワード：§",
            "パスワードは「§」です。",
            "비밀번호는 § 입니다",
            "Пароль от базы: §",
            "мой пароль § спасибо",
            "Kennwort: §",
            "Das Passwort ist §",
            "Mot de passe : §",
            "le mot de passe est §",
            "la contraseña es §",
            "Senha: §",
            "a senha do banco é §",
            r#"wachtwoord = "§""#,
            "Hasło: §",
            "Şifre: §",
            "Mật khẩu: §",
            "**密码**：`§`",
            "| 用户 | 密码 |\n|---|---|\n| ops | § |",
            "Login with user ops and password §",
            "the password for the staging db is §",
            "My password § stopped working",
            "Password:\n§\n",
            "### Password\n\n`§`",
            "root密码:§",
            "登录密码 §",
            "账号：admin 密码：§ 端口：22",
            "初期パスワード: §",
            "DBのパスワードを§に変更",
            "비밀번호 : §",
            "ПАРОЛЬ=§",
            "Логин admin, пароль: §",
            "Passwort für root: §",
            "mon mot de passe: §",
            "Contraseña del servidor: §",
            "minha senha é §",
            "La password è §",
            "Lösenord: §",
            r#""heslo": "§""#,
            "كلمة المرور: §",
            "token：abc　password＝§",
            "- Password – `§`",
            "> **Admin password**: §",
            "_Password_: §",
            "The root password has been set to §",
            "Your temporary password is: §",
            "creds are admin / password §",
        ],
    );
    assert_found(
        key,
        &[
            "API密钥：§",
            "токен: §",
            "アクセストークン： §",
            "**Secret key:** §",
            "* API Key: `§`",
            "The API key for staging is §.",
            r#"Shodan_key = "§""#,
            "weather_key: §",
            "const mapboxKey = '§';",
            "Your new API token is §",
            "**Client Secret**: `§`",
            r#"Mailjet_Key="§""#,
            "openweather-key: §",
            "密钥为§",
            "Clave API: §",
        ],
    );
}

#[test]
fn a_value_may_stand_in_another_field_than_its_name() {
    assert_found(
        password,
        &[
            r#"{"OutputKey":"DbPassword","OutputValue":"§"}"#,
            "Parameters:\n- ARN: arn:x\n  Name: /app/db/password\n  Type: SecureString\n  Value: §\n  Version: 1",
            "    12\t        - name: DB_PASSWORD\n    13\t          value: \"§\"",
            r#"{"db_password":{"sensitive":true,"type":"string","value":"§"}}"#,
            "output \"admin_password\" {\n  value = \"§\"\n}",
            r#"<add key="SmtpPassword" value="§" />"#,
            "<setting name=\"Password\" serializeAs=\"String\">\n  <value>§</value>\n</setting>",
            "Name  : DB_PASSWORD\r\nValue : §\r\n",
            r#""args": ["--user", "ops", "--password", "§"]"#,
            "\"args\": [\n  \"--db-password\",\n  \"§\"\n]",
            "aws ssm put-parameter --name /app/db_password --type SecureString --value §",
            r#"az keyvault secret set --vault-name v --name db-password --value "§""#,
            r#"{"Namespace":"aws:rds","OptionName":"DBPassword","Value":"§"}"#,
            "{\n    \"attributes\": {\n      \"enabled\": true\n    },\n    \"id\": \"https://v.vault.azure.net/secrets/db-password/1a\",\n    \"name\": \"db-password\",\n    \"tags\": {},\n    \"value\": \"§\"\n}",
            "env {\n  name  = \"DB_PASSWORD\"\n  value = \"§\"\n}",
            "Parameters:\n  DBPassword:\n    Type: String\n    NoEcho: true\n    Default: §",
            r#"<property name="password" value="§"/>"#,
            "<param-name>db.password</param-name>\n<param-value>§</param-value>",
            "['mysql', '-u', 'root', '-p§']",
            r#"subprocess.run(["sshpass", "-p", "§", "ssh"])"#,
        ],
    );
    assert_found(
        key,
        &[
            r#"{"ParameterKey": "DatadogApiKey", "ParameterValue": "§"}"#,
            r#"[{"keyName":"key1","name":"STORAGE_ACCESS_KEY","permissions":"FULL","value":"§"}]"#,
            "- value: §\n  name: RELAY_TOKEN",
            "{\n  \"Name\": \"prod/relay/api_key\",\n  \"VersionId\": \"1\",\n  \"SecretString\": \"§\"\n}",
            r#"<string name="maps_api_key">§</string>"#,
            "args:\n  - \"--api-key\"\n  - \"§\"",
            "args:\n- --token\n- §",
            r#"{"key":"PAYMENT_SECRET","target":["production"],"type":"plain","value":"§"}"#,
            r#"{"variable_type": "env_var", "key": "DEPLOY_TOKEN", "value": "§", "protected": false}"#,
            "ParameterKey=ApiToken,ParameterValue=§",
            "+  - name: SLACK_SIGNING_SECRET\n+    value: '§'",
            "<meta-data android:name=\"com.vendor.API_KEY\"\n    android:value=\"§\" />",
            "{ name: 'X-Api-Key', value: '§' }",
            r#"command: ["serve", "--auth-token", "§"]"#,
        ],
    );
}

#[test]
fn a_value_may_stand_in_a_table() {
    assert_found(
        password,
        &[
            "+----+------+----------+\n| id | user | password |\n+----+------+----------+\n|  1 | ops  | § |\n+----+------+----------+",
            "-[ RECORD 1 ]---\nid       | 1\npassword | §",
            "*** 1. row ***\n      id: 1\npassword: §",
            "\"User name\",\"Password\",\"Console login link\"\n\"ops\",\"§\",\"https://x.example\"",
            "user;password;host\nops;§;db",
            "user\tpassword\nops\t§",
            "| Service | User | Password |\n| --- | --- | --- |\n| Grafana | admin | `§` |",
            "USERNAME   PASSWORD         ROLE\nops        §   admin",
            "Key         Value\n---         -----\npassword    §\nusername    ops",
            "INSERT INTO users (name, password) VALUES ('ops', '§');",
            " usename | passwd | valid\n---------+--------+---\n app     | § | t",
            "id|login|password|role\n3|ops|§|admin",
            "User name,Password,Access key ID\r\nops,§,\r\n",
            "╔══════╦══════════╗\n║ User ║ Password ║\n╠══════╬══════════╣\n║ ops  ║ § ║\n╚══════╩══════════╝",
            "Name    Password\n----    --------\nops     §",
            "     1\thost,user,password\n     2\tdb,ops,§",
        ],
    );
    assert_found(
        key,
        &[
            " name | api_key | created\n------+---+---\n ci | § | 2026-01-02",
            "┏━━━┳━━━┓\n┃ Name ┃ Token ┃\n┡━━━╇━━━┩\n│ ci │ § │\n└───┴───┘",
            "name,value\nRELAY_API_KEY,§\n",
            "email,api_token\na@b,§",
            "| Variable | Value |\n|---|---|\n| `STRIPE_WEBHOOK_SECRET` | `§` |",
        ],
    );
}

#[test]
fn a_password_may_be_typed_into_a_page() {
    assert_found(
        password,
        &[
            r#"- textbox "Passwort" [ref=e9]: §"#,
            r#"- textbox "New password *" [active] [ref=e9]: "§""#,
            r#"uid=1_7 textbox "Password" value="§""#,
            "await page.fill('#password', '§');",
            r#"await page.locator('input[name="password"]').fill("§")"#,
            r#"page.get_by_label("Password").fill("§")"#,
            r#"driver.find_element(By.ID, "password").send_keys("§")"#,
            "cy.get('[data-cy=password]').type('§')",
            "await passwordInput.fill(`§`);",
            "await page.getByLabel('Password', { exact: true })\n    .fill('§');",
            r#"{"fields":[{"name":"Password","type":"textbox","ref":"e5","value":"§"}]}"#,
            "{\"selector\":\"#password\",\"value\":\"§\"}",
            r#"  - textbox "Password Password" [ref=e22]: §"#,
            r#"- textbox "Enter your password" [active] [ref=s1e9]: §"#,
            "await page.getByPlaceholder('Enter password').fill('§');",
            "await page.type('input[type=password]', '§')",
            r#"await page.getByTestId('login-password-input').fill("§");"#,
            r#"driver.findElement(By.name("passwd")).sendKeys("§");"#,
            r#"fill_in "Password", with: "§""#,
            "document.querySelector('#password').value = '§'",
            r#"{"element":"Password textbox","ref":"e3","text":"§","submit":true}"#,
        ],
    );
    assert_found(key, &["await page.getByLabel('API key').fill('§');"]);
}

#[test]
fn a_value_may_be_compared_or_written_as_any_string() {
    assert_found(
        password,
        &[
            "if password == '§':",
            r#"if ("§".equals(password)) {"#,
            r#"if (password.equals("§"))"#,
            r#"if ($password -eq "§") {"#,
            "password = '''§'''",
            r#"let password = String::from("§");"#,
            r#"if (pwd != "§") return"#,
            r#"assert user.password == "§""#,
            "WHERE password = '§'",
            r#"strcmp(password, "§") == 0"#,
            "Enter new password:\n  §",
        ],
    );
    assert_found(
        key,
        &[
            "if ($_GET['token'] !== '§') die();",
            r#"if request.headers.get("X-Api-Key") != "§":"#,
            "TOKEN = \"\"\"\n§\n\"\"\"",
            "api_key =\n    \"§\"",
            "api_key = \\\n    \"§\"",
            "token:\n  §",
            r#"api_key=SecretStr("§")"#,
            r#"if [[ $API_TOKEN == "§" ]]; then"#,
            "if apiKey !== `§` {",
            "secret = r'''§'''",
            r#"val token = """§""".trim()"#,
            "client_secret: >-\n    §\n",
            "\"api_key\":\n   \"§\",",
        ],
    );
}

#[test]
fn a_command_may_take_a_password_in_any_spelling() {
    assert_found(
        password,
        &[
            r#"curl -u "ops:§" https://h"#,
            "curl -s -X POST \\\n  --user ops:§ \\\n  https://h",
            "curl -uops:§ h",
            "curl -fsSLu ops:§ h",
            "curl --user='ops:§' h",
            "net use \\\\srv\\share /user:ops §",
            "net user ops § /add",
            r#"$p = ConvertTo-SecureString -String "§" -AsPlainText -Force"#,
            "ConvertTo-SecureString -AsPlainText -Force '§'",
            "Invoke-Sqlcmd -Username sa -Password §",
            "psexec \\\\srv -u ops -p § cmd",
            "sqlcmd -S db -U sa -P '§'",
            r#"setx DB_PASSWORD "§""#,
            "$env:DB_PASSWORD = '§'",
            r#"[Environment]::SetEnvironmentVariable("DB_PASSWORD", "§", "User")"#,
            "redis-cli -h c -a '§' ping",
            "redis-cli -h c AUTH §",
            "c:6379> auth default §",
            r#"CONFIG SET requirepass "§""#,
            "CREATE USER 'a'@'%' IDENTIFIED WITH mysql_native_password BY '§';",
            "create role app with login encrypted password '§';",
            "ALTER LOGIN sa WITH PASSWORD='§';",
            "SET PASSWORD FOR 'a'@'h' = PASSWORD('§');",
            "CREATE USER app\n  WITH PASSWORD '§';",
            "7z a -t7z -p'§' -mhe=on a.7z d",
            "unrar x -p§ a.rar",
            "zip -r -P § a.zip d",
            "openssl aes-256-cbc -pass pass:§ -in a",
            "openssl pkcs12 -export -passout 'pass:§'",
            "smbclient //srv/s -U 'ops%§'",
            "keytool -list -keystore a.jks -storepass §",
            "curl -X GET 'https://h' -u 'ops@corp.io:§'",
            "curl -k \\\n  -H 'a: b' \\\n  -u \\\n  ops:§",
            "curl --proxy-user ops:§ -x p h",
            "wget --user ops --password § h",
            r#"NET USE X: \\fs\d "§" /USER:dom\ops"#,
            r#"New-Object PSCredential("ops", (ConvertTo-SecureString "§" -AsPlainText -Force))"#,
            r#"set "DB_PASSWORD=§""#,
            "wmic /node:srv /user:ops /password:§ os get",
            r#"schtasks /Create /RU ops /RP "§" /TN x"#,
            "netsh wlan show profile\n    Key Content            : §",
            "redis-cli -u redis://:§@h",
            "redis-cli --user ops --pass §",
            r#"redis-server --requirepass "§""#,
            "ALTER USER 'root'@'localhost' IDENTIFIED BY '§';",
            r#"GRANT ALL ON *.* TO a IDENTIFIED BY "§""#,
            "alter user postgres password '§';",
            "CREATE USER a FOR LOGIN b WITH PASSWORD = '§', CHECK_POLICY = OFF",
            "7z.exe x a.7z -p§",
            "unzip -q -P '§' a.zip",
            "rar a -hp§ a.rar d",
            r#"openssl enc -aes-256-cbc -k "§" -in a"#,
            "openssl genrsa -aes256 -passout pass:§ 2048",
            "gpg --batch --passphrase=§ -d a",
        ],
    );
    assert_found(
        key,
        &[
            "curl https://api.h/v1 -u §:",
            "curl -H 'authorization: token §' h",
            r#"curl -H "Authorization:Bearer §""#,
            r#"curl --header "Proxy-Authorization: Bearer §""#,
            r#"curl -H "Authorization: Api-Key §""#,
            r#"curl -H "Authorization: DeepL-Auth-Key §""#,
            r#"curl -H "Authorization: Token token=§""#,
            "curl -H \"Authorization: Bearer \\\n  §\"",
            r#"-Headers @{ Authorization = "Bearer §" }"#,
            "curl --oauth2-bearer § h",
            "curl -H 'AUTHORIZATION: BEARER §'",
            r#"curl -H"Authorization: Token §""#,
            r#"wget --header="Authorization: OAuth §""#,
            r#"http GET h Authorization:"Bearer §""#,
            r#"req.Header.Set("Authorization", "Token §")"#,
        ],
    );
}

#[test]
fn a_url_s_password_may_hold_any_sign() {
    assert_each_found(&[
        ("Kq8/zR2mX+7vLp0Wd3A=", "postgresql://svc:§@pg.prod.internal/orders?sslmode=require"),
        ("Tr4@in/Yard92x", "mongodb+srv://ro:§@cluster1.ab3cd.mongodb.net/app"),
        ("w9@Xk2@Lm4Qz", "redis://:§@10.2.0.8:6379/1"),
        ("u7/Hq2Zp9/Nc4Xe", "git clone https://bot:§@git.corp.io/a/b.git"),
        ("Pq3#vX9?mL2z", "mysql://app:§@db:3306/shop"),
        ("mX4/9qLz+Rk27wVb/Te8=", "JDBC: jdbc:postgresql://etl:§@10.0.3.7:5432/dw"),
        ("Sun@Fl0wer/77", "proxy = http://jdoe:§@proxy.corp.net:3128"),
        ("k8@Zp3@vN", "<url>ftp://up:§@files.acme.org/in</url>"),
        ("nD8/wq2Lz5Hx", r#"REDIS_URL="rediss://default:§@eu1-x.upstash.io:6379""#),
    ]);
}

#[test]
fn a_password_may_have_spaces_any_letters_or_a_marker_s_start() {
    assert_each_found(&[
        ("otter gravel lantern mint", r#""password": "§""#),
        ("Blue Harbour 42!", "password = '§'"),
        ("qzvt hkpw mxrd jfgb", "smtp:\n  password: §\n"),
        ("vkcz wjrh xqpl mtbd", r#"GMAIL_APP_PASSWORD="§""#),
        ("tundra pickle meadow zinc", "HOME=/root\nBACKUP_PASSPHRASE=§\nSHELL=/bin/sh"),
        ("Größe7Wälder!", "DB_PASSWORD=§"),
        ("Žluťoučký42Kůň", r#"password: "§""#),
        ("春天2031Tiger", r#""password":"§""#),
        ("Ёлка2031зима", "пароль: §"),
        ("RED2024xq", "DB_PASSWORD=§"),
        ("R83920174", "ADMIN_PASSWORD=§"),
        ("RE20318", "PGPASSWORD=§ psql"),
        ("maple river candle stone", r#"ssh-keygen passphrase: "§""#),
        ("Green Tea Kettle 77", "<password>§</password>"),
        ("xkqp zmwv bnrt hjcd", r#"smtp_pass = "§""#),
        ("wj4K9xQ2 pL7mZ3rT", r#"mysql -u root -p"§" shop"#),
        ("Señorío2031ñ", r#"password="§""#),
        ("Пар0льНадежный", r#""db_password": "§""#),
        ("Çiçek#2031", "Password=§;Server=x"),
        ("RED1234x9", "password: §"),
        ("REDA2931", "export DB_PASS=§"),
    ]);
}

#[test]
fn personal_data_may_be_typeset_or_international() {
    assert_each_found(&[
        ("4539\u{A0}1728\u{A0}4605\u{A0}1935", "pay with § today"),
        ("+44\u{A0}20\u{A0}8366\u{A0}1177", "ring §"),
        ("４５３９　１７２８　４６０５　１９３５", "番号は§です"),
        ("de23 3705 0198 7033 9843 92", "iban § thanks"),
        ("DE23-3705-0198-7033-9843-92", "IBAN: §"),
        ("DE23\u{A0}3705\u{A0}0198\u{A0}7033\u{A0}9843\u{A0}92", "IBAN: §."),
        ("NO9386011117947", "konto § ok"),
        ("MT84 MALT 0110 0001 2345 MTLC AST0 01S", "to § NOW"),
        ("BR1800360305000010009795493C1", "to §"),
        ("jana.holub@bücherkiste.de", "mail § bitte"),
        ("иван.петров@почтамт.рф", "пишите §, спасибо"),
        ("li.wei@例子公司.中国", "联系§谢谢"),
        ("li.wei@larkmoor.cn", "联系§请看config.py"),
        ("＋８１　９０－８３６６－１１７７", "電話：§"),
        ("4539 1728 4605 1935", "carte §"),
        ("gb94barc10201530093459", "sort it to §"),
        ("PL61 1090 1014 0000 0712 1981 2874", "nr §"),
        ("SA03 8000 0000 6080 1016 7519", "to §"),
        ("LC55HEMM000100010012001200023015", "§"),
        ("kari.nes@blåbærkiosk.no", "til §"),
    ]);
}

#[test]
fn a_percent_escaped_password_is_one_leak_with_its_plain_copies() {
    let report = audit_outputs(["amqps://feed:Zr8%40k%2F2Lm9Qx@mq.internal", "so it is Zr8@k/2Lm9Qx"]);
    assert_eq!((report.values(), report.copies("Zr8@k/2Lm9Qx").len()), (vec!["Zr8@k/2Lm9Qx"], 2));
}

#[test]
fn a_wrapped_token_is_one_leak_and_all_of_it_is_redacted() {
    let key = format!("sk-ant-{}-{}AA", "api03", random(1, 93));
    for (width, line_break) in [(80, "\n"), (40, "\r\n    "), (70, "\\\n"), (64, " │\n│ ")] {
        let lines: Vec<_> = key.as_bytes().chunks(width).map(String::from_utf8_lossy).collect();
        let home = Home::with_output(&format!("    {}\nHOME=/srv", lines.join(line_break)));
        assert_eq!(home.audit(&[]).values(), [&key], "{line_break:?}");
        home.redact(&[]).exits(0);
        assert!(
            lines.iter().all(|line| home.holders(line).is_empty()) && home.holders("HOME=/srv").len() == 1
        );
    }
}

#[test]
fn a_whole_token_does_not_take_in_the_next_line() {
    let lead = "a line that is long enough for a terminal to wrap it:";
    let next_lines =
        [token(9), hex::encode(random(1, 20)), "Deployment".to_owned(), format!("NEXT2={}", random(2, 20))];
    let report =
        audit_outputs((0..).zip(&next_lines).map(|(seed, next)| format!("{lead} {}\n{next}\n", token(seed))));
    let mut expected = [0, 1, 2, 3, 9].map(token);
    expected.sort();
    assert_eq!(report.values(), expected);
}

#[test]
fn what_only_looks_like_these_forms_is_no_finding() {
    let texts = [
        "密码：请输入8位以上的密码",
        r#""password": "Le mot de passe doit contenir 8 caractères""#,
        "パスワードは8文字以上で入力してください",
        r#"if (token === 'IDENTIFIER') {} if (typeof password == "undefined")"#,
        "- name: DB_PASSWORD\n  valueFrom:\n    secretKeyRef:\n      key: password\n- name: X\n  value: §",
        r#"<input type="password" value={password2} /><input type="password" value="{{ old('x1') }}">"#,
        r#"cache_key = "§"; threadKey: "§""#,
        "| Name | Password |\n|--|--|\n| a | required |\n| b | $2b$12$§ |",
        "net use of resources and net user accounts expire",
        "docker run --name mysql -p3306:3306 mysql:8; sshpass -e ssh -p 2222 h",
        "curl -u $USER:$PASS h; curl -u user:password h; openssl enc -K 00 -kfile key1.txt",
        "the password must be sha256crypt hashed, and the password argon2id is slow",
        "https://cdn.io:443/npm/@Scope2/pkg@1.2.3 http://[::1]:8080/@a",
        "Passwort: mindestens 8 Zeichen; 비밀번호는 8자리 이상입니다",
        r#"{"name":"password","type":"password","label":"Password","value":""}"#,
        "await page.getByLabel('Password').fill(user.password2)",
        "id,token,count\n1,tokenizer2,55",
        "zip -r out.zip dir; sqlcmd -P $PW",
    ];
    let report = audit_outputs(texts.map(|text| text.replace('§', &random(1, 20))));
    assert_eq!(report.values(), [""; 0]);
}
