use super::*;

/// Gives each verdict as its kind, with its path if it has one. A table whose name begins with `with`
/// also has a column `email`.
fn judged(table: &str, name: &str, values: &[&str]) -> String {
    let table = Context::of(
        table,
        ["id", name].into_iter().chain(table.starts_with("with").then_some("email")),
    );
    let subject =
        Subject { table, column: name, kind: relation::Kind::Text, is_network_address: false };
    let values: Vec<String> = values.iter().map(|value| value.to_string()).collect();
    let verdicts = column(&subject, &values, &[], &Vocabulary::new(["kontakt"].into_iter()));
    let each =
        verdicts.iter().map(|it| format!("{:?}{}", it.kind, it.path.as_deref().unwrap_or("")));
    each.collect::<Vec<_>>().join(" ")
}

#[test]
fn the_last_word_that_counts_decides() {
    for (kind, names) in [
        (
            "Email",
            "email billingEmail E-Mail email_address emails sbcustemail email_hash email_cliente",
        ),
        ("Phone", "phone phone_number2 mobile_no TelefonNummer phone_e164 fax"),
        (
            "PersonName",
            "first_name LASTNAME prénom customer_name sbcustname contact_full_name lname user_display_name",
        ),
        ("PostalAddress", "address address_line_1 billing_zip address_billing postal_code Straße"),
        ("BirthDate", "dob date_of_birth fecha_nacimiento"),
        ("NationalId", "ssn passport_no tax_id national_id"),
        ("IpAddress", "ip last_sign_in_ip ip_address remote_addr"),
        ("Card", "card_number credit_card"),
        ("Bank", "iban bank_account_number"),
        (
            "Secret",
            "password_hash api_key Passwort contraseña mot_de_passe email_box_pass 登录密码",
        ),
        ("PersonName", "příjmení фамилия 客户姓名"),
        ("Phone", "номер_телефона 電話番号"),
        (
            "",
            "email_template email_status phone_type address_id mac_address name file_name hotel tooltip \
             item_name modelname temp_name factor_name hotel_no syntax_id grid_number",
        ),
    ] {
        for name in names.split(' ') {
            assert_eq!(judged("things", name, &[]), kind, "{name}");
        }
    }
    assert_eq!(judged("app_users", "name", &[]), "PersonName");
    assert_eq!(judged("with_review", "name", &[]), "PersonName");
    assert_eq!(judged("with_company", "name", &[]), "");
    assert_eq!(judged("addresses", "line1", &[]), "PostalAddress");
}

#[test]
fn a_key_or_a_code_is_a_secret_by_its_table_or_its_look() {
    let random = ["9f86d081884c7d659a2feaa0c55ad015", "xK2pQ9vL4mZ7nB1cR8tY3wE6"];
    for (table, name, values, kind) in [
        ("account_emailconfirmation", "key", &[][..], "Secret"),
        ("oauth2_grants", "device_code", &[], "Secret"),
        ("wishlists", "key", &random, "Secret"),
        ("phone_verifications", "country_code", &[], ""),
        ("settings", "key", &["checkout_v2_enabled_for_eu", "theme"], ""),
        ("files", "key", &["550e8400-e29b-41d4-a716-446655440000"], ""),
        ("sales", "customer_key", &random, ""),
    ] {
        assert_eq!(judged(table, name, values), kind, "{table}.{name}");
    }
}

#[test]
fn a_national_id_needs_its_check_digits() {
    let ids = "070761-4285 131052-308T 780123/3540 7523169263 17291716060 15076500565 85.07.30-033.28 36574261809 \
               500100732259 234123412346 1800101221144 501964843";
    for id in ids.split(' ') {
        assert_eq!(judged("t", "c", &[id, id]), "NationalId", "{id}");
    }
    // Some numbers pass one of the checks by chance, and a run of them never does.
    for first in [100_000_000_u64, 8_001_010_000, 20_240_105_000, 400_000_000_000] {
        let serials: Vec<String> = (first..first + 20).map(|serial| serial.to_string()).collect();
        assert_eq!(judged("t", "c", &Vec::from_iter(serials.iter().map(String::as_str))), "");
    }
}

#[test]
fn values_speak_without_a_name() {
    for (kind, values) in [
        ("Email", &["nothing", "write to jo.ödegaard+x@mail.example.org."][..]),
        ("Phone", &["ring +27 82 555 0134 after six"]),
        ("Phone", &["(212) 555-0147"]),
        ("Phone", &["030 1234567", "0171/2345678"]),
        ("Card", &["paid with 4111 1111 1111 1111 12/29"]),
        ("Card", &["378282246310005", "5555555555554444"]),
        ("Bank", &["to DE89 3704 0044 0532 0130 00 today"]),
        ("Bank", &["GB82WEST12345698765432"]),
        ("Bank", &["XK051212012345678906", "BY13 NBRB 3600 9000 0000 2Z00 AB00"]),
        ("Phone", &["00420 770 388 368", "66 25 85 17", "8 (836) 075-9838"]),
        ("Phone", &["call 090-1781-2865 first"]),
        ("PostalAddress", &["Nikontie 4", "V Závitu 9\n110 00 Praha", "Am Hang 2, 8001 Zürich"]),
        ("NationalId", &["078-05-1120"]),
        ("NationalId", &["529.982.247-25"]),
        ("NationalId", &["12345678Z", "8001015009087", "44051401359", "11010519491231002X"]),
        ("IpAddress", &["login from 203.0.113.9:4431"]),
        ("IpAddress", &["2001:db8::8a2e:370:7334"]),
        ("PersonName", &["José Quintanilla", "Okafor, Ngozi", "Xqz Vvw"]),
        ("PersonName", &["佐藤 花子", "王小明", "김민준", "Анна Сидорова"]),
        ("PostalAddress", &["東京都港区芝公園4丁目2番8号", "ул. Ленина, д. 5"]),
        ("PostalAddress", &["12 Old Mill Road, Leeds", "Lindenstraße 4", "8 rue Pasteur"]),
        ("Secret", &["postgres://app:hunter2@db/shop"]),
    ] {
        assert_eq!(judged("t", "c", values), kind, "{values:?}");
    }
}

#[test]
fn look_alikes_are_left() {
    for (name, values) in [
        ("email_template", &["Hello {{name}}, write to support@shop.example"][..]),
        ("email", &["daily", "weekly"]),
        ("address", &["0x52908400098527886E0F7030069857D2E4169EE7"]),
        ("full_name", &["rust-lang/cargo"]),
        ("app_version", &["10.2.14.3"]),
        ("c", &["logo@2x.png", "left-pad@1.3.0", "git@example.com:a/b.git"]),
        ("c", &["4111111111111111", "4111111111111112", "4111111111111113"]),
        ("c", &["DE89370400440532013001"]),
        ("c", &["Error 404 for path /cart", "Error 500 for path /pay"]),
        ("c", &["250102-0001", "250103-0002", "250104-0003"]),
        ("c", &["250102-0000001", "250103-0000002"]),
        ("c", &["0000012345", "0000012346", "0012345678"]),
        ("c", &["Mozilla/5.0 Chrome/120.0.0.0", "1.2.3.4", "127.0.0.1"]),
        ("c", &["2024-01-05 10:00:00+02", "01.02.2024 10", "+51.50735091", "0-306-40615-2"]),
        ("c", &["Martin Logistics GmbH", "San Jose", "Smith and Sons"]),
        ("c", &["550e8400-e29b-41d4-a716-446655440000", "0.4111111111111111"]),
    ] {
        assert_eq!(judged("t", name, values), "", "{values:?}");
    }
}

#[test]
fn a_path_shows_no_key_that_could_be_data() {
    for (document, expected) in [
        (r#"{"billing": {"email": "a@b.example"}, "plan": "pro"}"#, "Email$.billing.email"),
        (r#"{"items": [{"kontakt": "a@b.example"}]}"#, "Email$.items[*].kontakt"),
        (r#"{"members": {"a@b.example": true}}"#, "Email$.members.*"),
        (r#"{"jsmith": {"phone": 2125550147}}"#, "Phone$.*.phone"),
        (r#"{"Maria": "a@b.example"}"#, "Email$.*"),
        (r#"[{"name": "DB_PASSWORD", "value": "x"}]"#, "Secret$[*].value"),
        (r#"{"a": 1, "notes": "cut off, by a@b.example and"#, "Email$.notes"),
        (r#"["a@b.example"]"#, "Email"),
        (r#"{"email": true, "theme": "dark"}"#, ""),
    ] {
        assert_eq!(judged("t", "c", &[document]), expected, "{document}");
    }
}

#[test]
fn no_text_is_too_odd() {
    let marks: Vec<char> = "{}[]\",:\\@+-.( 09Aé\u{1F600}".chars().collect();
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..5_000 {
        let text: String = (0..random.usize(..30)).filter_map(|_| random.choice(&marks)).collect();
        assert!(!judged("t", "password", &[&text, &format!("{{\"{text}"), "x"]).is_empty());
    }
}
