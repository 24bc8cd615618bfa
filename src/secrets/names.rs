//! Decides which names mark a column, a key or a setting as a secret.

use crate::sql::OwnSql;

/// A name with one of these is a secret's, whether it is written as one word or two, unless its
/// last word is in `FACTS`.
const SURE: &str = "password passwords passwd pwd passphrase passcode apikey apikeys privatekey privkey \
    secretkey accesskey accesstoken refreshtoken authtoken apitoken clientsecret cvv cvc passwort kennwort wachtwoord contrasena";
/// These words have other uses too, so they mark a secret only if nothing but `FORMS` follows them.
const LIKELY: &str = "token tokens secret secrets credential credentials jwt otp totp pin pw salt mnemonic \
    bearer authorization cookie cookies senha haslo heslo salasana";
/// A word that ends in one of these counts as one of `LIKELY`, as `accesstoken` does.
const ENDINGS: &str = "password passwd token secret apikey";
/// A word of the first list, then one of the second, counts as one of `LIKELY`.
const PAIRS: [(&str, &str); 4] = [
    (
        "api access private priv secret signing encryption auth session master ssh hmac license \
         licence client app consumer webhook service activation recovery reset stripe aws openai",
        "key keys",
    ),
    ("recovery backup reset verification auth security mfa access", "code codes"),
    ("user admin db smtp imap ftp mail email box proxy login hashed encrypted", "pass"),
    ("connection conn", "string"),
];
/// These words say how a secret is kept, or which one it is.
const FORMS: &str = "hash hashed digest enc encrypted cipher ciphertext crypt plain plaintext raw value \
    values key code text string str data json blob bytes hex base b sha md v salt seed answer phrase \
    pem header old new current previous prev next live test prod";
/// A name that ends in one of these is a fact about a secret, and not the secret.
const FACTS: &str = "at on date time timestamp count id ids type kind length policy required enabled \
    expires expiry expiration changed updated age days attempts algorithm algo method status name \
    label prefix version strength by scope scopes url in ttl seconds limit encryption";
/// Before one of `LIKELY`, these words make the name a quantity or a question, as in `max_tokens`.
const QUANTIFIERS: &str = "is has num n per max min total avg count";
/// Only these secrets are stored as numbers. Another number, such as `input_tokens`, is an amount.
const NUMERIC: &str = "password passwd pwd passcode pin otp cvv cvc code secret token";
/// A table of settings has a column that ends in one of these, and one that ends in one of `CONTENTS`.
const LABELS: &str = "key name setting option parameter param variable property";
const CONTENTS: &str = "value val";

/// Says whether the name is that of a secret.
pub fn marks(name: &str) -> bool {
    is_secret(&words(name))
}

/// Does the same as `marks` for a column. A name such as `value` or `key` takes its meaning from
/// the table's.
pub fn marks_column(table: &str, name: &str) -> bool {
    let own = words(name);
    let is_generic = !own.is_empty() && own.iter().all(|word| is_in(FORMS, word));
    is_secret(&own) || is_generic && is_secret(&[words(table), own].concat())
}

/// Does the same as `marks` for a name that holds a number.
pub fn marks_number(name: &str) -> bool {
    let words = words(name);
    is_secret(&words) && words.last().is_some_and(|last| is_in(NUMERIC, last))
}

/// Tells the name of the secret itself from that of something beside it, such as `password_hint`.
pub(super) fn ends_in_secret(name: &str) -> bool {
    words(name).split_last().is_some_and(|(last, first)| is_in(FORMS, last) || !is_secret(first))
}

/// Says whether a column or key may name the value beside it, as `name` does in `(name, value)`.
pub fn is_label(name: &str) -> bool {
    words(name).last().is_some_and(|last| is_in(LABELS, last))
}

/// Says whether a column or key holds a secret whenever the label beside it marks one.
pub fn is_content(name: &str) -> bool {
    words(name).last().is_some_and(|last| is_in(CONTENTS, last))
}

/// Writes `marks` as a SQL condition, for values that should not leave the database. It has the
/// same words and a simpler grammar, so it marks a few names more.
pub fn marks_in_sql(name: impl Into<OwnSql>) -> OwnSql {
    OwnSql::from("({name} ~* '{secret}' AND {name} !~* '[^a-z]{facts}$')")
        .filled("{secret}", pattern())
        .filled("{facts}", any_of(FACTS))
        .filled("{name}", name.into().push("::pg_catalog.text COLLATE pg_catalog.\"C\""))
}

/// Writes a regular expression for a secret's word within a name, in any letter case.
pub(super) fn pattern() -> OwnSql {
    let pairs = PAIRS.map(|(first, second)| any_of(first).push("[^a-z]?").push(any_of(second)));
    OwnSql::from("({sure}|{endings}|({pairs}|(?<![a-z])({likely}|pass))(?![a-z]))")
        .filled("{sure}", any_of(SURE))
        .filled("{endings}", any_of(ENDINGS))
        .filled("{pairs}", OwnSql::join(&pairs, "|"))
        .filled("{likely}", any_of(LIKELY))
}

pub(super) fn any_of(list: &'static str) -> OwnSql {
    OwnSql::from("(").push(OwnSql::from(list).filled(" ", "|")).push(")")
}

fn is_secret(words: &[String]) -> bool {
    let is_fact = words.last().is_some_and(|last| is_in(FACTS, last));
    let is_whole = |name: &str| matches!(words, [only] if only == name);
    let mut before = "";
    let mut rest = words;
    while let [word, after @ ..] = rest {
        let is_sure = is_in(SURE, word)
            || is_in(SURE, &format!("{before}{word}"))
            || word.starts_with("password") && word != "passwordless";
        let is_likely = is_in(LIKELY, word)
            || ENDINGS.split(' ').any(|ending| word.ends_with(ending))
            || PAIRS.iter().any(|(first, second)| is_in(first, before) && is_in(second, word))
            || word == "pass" && before.is_empty() && !after.is_empty();
        let is_named = is_likely && after.iter().all(|word| is_in(FORMS, word));
        if is_sure && !is_fact || is_named && !is_in(QUANTIFIERS, before) {
            // In India, a PIN code is a postal code.
            return !matches!(words, [.., pin, code] if pin == "pin" && code == "code");
        }
        (before, rest) = (word, after);
    }
    is_whole("pass")
}

/// Says whether `word` is in a list of words that are separated by spaces.
pub fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

/// Splits a name into lower-case words. `userAPIKey2` has `user`, `api` and `key`.
pub fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut previous = ' ';
    let mut chars = name.chars().peekable();
    while let Some(c) = chars.next() {
        let starts_word = previous.is_lowercase() || chars.peek().is_some_and(|c| c.is_lowercase());
        if !c.is_alphabetic() || c.is_uppercase() && starts_word {
            spaced.push(' ');
        }
        spaced.extend(c.to_lowercase().filter(|c| c.is_alphabetic()));
        previous = c;
    }
    spaced.split_whitespace().map(str::to_owned).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn secrets_are_known_however_they_are_spelt() {
        let names = "password PASSWORD passwordHash password_digest encrypted_password userpassword \
            passwordhash pwd pass pass_hash db_pass reset_password_token accessToken refresh_token_enc \
            authtoken token token_sha256 tokens APIKey userAPIKey2 x-api-key api_key_hash apikey \
            stripe_secret_key clientSecret private_key_pem otp_secret recovery_codes credentials \
            password_confirmation secret_answer card_cvv salt Authorization connection_string \
            api_key_github access_token_slack Passwort senha_hash smtp_pass";
        for name in names.split(' ') {
            assert!(marks(name), "{name}");
        }
    }

    #[test]
    fn facts_about_secrets_and_look_alikes_are_not() {
        let names = "token_count tokenType token_symbol max_tokens cost_per_token tokenizer secretary \
            secret_santa password_changed_at passwordPolicy api_key_id api_key_name key sort_key \
            public_key foreign_key passenger passport boarding_pass pass_rate compass country_code \
            pin_code shipping salt_lake hash value passwordless refresh_token_expires_in _ é";
        for name in names.split(' ') {
            assert!(!marks(name), "{name}");
        }
    }

    #[test]
    fn the_table_and_the_type_have_a_say() {
        assert!(marks_column("api_keys", "key") && marks_column("Secrets", "value"));
        assert!(!marks_column("settings", "key") && !marks_column("api_keys", "owner"));
        assert!(
            marks_number("pin") && !marks_number("input_tokens") && !marks_number("client_key")
        );
    }
}
