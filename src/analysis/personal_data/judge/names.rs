//! Says what the name of a column or key suggests that it holds.
//!
//! The last word that counts decides, so `billing_email` is an address and `email_template` is not.

use super::{Kind, people::folded};
use crate::{
    analysis::relation,
    secrets::{self, is_in},
};

/// The first kind with a term that ends the name is taken. A term may span several words.
const TERMS: [(Kind, &str); 10] = [
    (Kind::Secret, "sessiondata motdepasse contrasena losenord sifre пароль 密码 密碼"),
    (
        Kind::Email,
        "email emailaddress emailaddr mail mailaddress emailadresse mailadresse emailid courriel correo \
         correoelectronico epost mailto replyto cc bcc eposta sahkoposti почта 邮箱 郵箱 邮件地址",
    ),
    (
        Kind::IpAddress,
        "ip ipv ipaddress ipaddr ipvaddress ipadresse remoteaddr remoteaddress clientaddr clientip remoteip \
         userip loginip sourceip forwardedfor",
    ),
    (
        Kind::Phone,
        "phone phonenumber phoneno phonenum telephone tel telno mobile mobileno mobilenumber cell cellno cellnumber fax \
         msisdn whatsapp landline contactnumber contactno callerid telefon telefonnummer rufnummer handy handynummer \
         mobil mobilnummer telefono telefone celular movil cellulare telefoon telefoonnummer portable \
         telefonu puhelin puhelinnumero telefonszam telepon телефон телефона 电话 电话号码 手机 手机号 手机号码 電話 電話番号",
    ),
    (
        Kind::Card,
        "cardnumber cardno cardnum creditcard debitcard bankcard paymentcard ccnumber ccnum ccno pan \
         kreditkarte kartennummer numerocarte tarjeta cartao",
    ),
    (
        Kind::Bank,
        "iban bban bankaccount accountnumber accountno accountnum acctno acctnum acctnumber routingnumber sortcode \
         kontonummer bankverbindung clabe rib rekeningnummer 银行账号 口座番号",
    ),
    (
        Kind::NationalId,
        "ssn socialsecurity socialsecuritynumber socialinsurancenumber nationalid nationalidnumber nationalidentifier \
         nationalinsurance ninumber nino nin sin nhsnumber passport passportno passportnumber taxid taxpayerid taxnumber \
         tin itin tfn idnumber identitynumber idcard governmentid personalid driverslicense driverlicense driverslicence \
         drivinglicence drivinglicense dni nie nif cpf curp rut cedula pesel bsn nir aadhaar aadhar nric bvn personnummer \
         codicefiscale steuerid steuernummer ausweisnummer sozialversicherungsnummer reisepass passeport pasaporte \
         rodnecislo cpr hetu henkilotunnus fodselsnummer tckn kimlikno cnp egn oib jmbg snils снилс инн паспорт 身份证 身份证号",
    ),
    (
        Kind::BirthDate,
        "dob birth birthdate birthday birthdt bday dateofbirth birthyear yob born bornon bornat geburtsdatum geburtstag \
         geboren gebdatum naissance nacimiento nascimento nascita geboortedatum urodzenia narozeni fodelsedatum \
         fodselsdato syntymaaika dogumtarihi tanggallahir рождения 生日 出生日期 生年月日",
    ),
    (
        Kind::PostalAddress,
        "address addr addressline street streetname housenumber zip zipcode postcode postalcode postal pobox adresse \
         anschrift strasse hausnummer plz postleitzahl rue codepostal direccion domicilio calle codigopostal endereco \
         logradouro cep indirizzo adres straat ulica adresa ulice psc adress postnummer osoite postinumero alamat \
         адрес улица 地址 住址 住所 邮编 郵便番号",
    ),
    (
        Kind::PersonName,
        "firstname lastname middlename givenname familyname surname forename maidenname fullname realname legalname \
         preferredname nickname fname lname mname namefirst namelast username loginname screenname cardholder \
         accountholder nameoncard nextofkin vorname nachname familienname geburtsname benutzername ansprechpartner prenom \
         nomdefamille nomcomplet apellido nombrecompleto cognome sobrenome nomecompleto voornaam achternaam imie nazwisko \
         jmeno prijmeni fornamn efternamn fornavn efternavn etternavn etunimi sukunimi soyad soyadi prenume фамилия отчество \
         фио 姓名 氏名",
    ),
];
/// A term this long also counts at the end of a word, as in `custemail`.
const SHORTEST_ENDING: usize = 5;
/// These do not, since other words end in them, as `modelname` does.
const NO_ENDINGS: &str = "fname lname mname epost telno taxid idnumber idcard actor holder";
/// These words say which one it is or how it is kept, and change nothing of what it is.
const FORMS: &str = "number no num nr line lines value val text str raw full hash hashed digest sha md enc \
    encrypted ciphertext normalized normalised canonical formatted lower lowercase e old new orig original \
    primary secondary alt home work private personal billing shipping \
    delivery mailing business office main to from list json one two";
/// Such an address belongs to a machine or an account, and such a phone is a product.
const LOOK_ALIKES: &str = "macaddress macaddr walletaddress contractaddress tokenaddress memoryaddress webaddress \
    网站地址 链接地址 图片地址 serveraddress hostaddress bindaddress listenaddress headphone microphone smartphone iphone automobile \
    voicemail glaccountnumber ledgeraccountnumber";
/// A `name` beside one of these, or in a table that is so called, is a person's.
const PEOPLE: &str = "user person people customer cust client contact employee emp staff member author actor \
    patient student teacher instructor doctor physician nurse driver rider passenger guest visitor attendee \
    applicant candidate subscriber recipient sender buyer owner manager holder beneficiary spouse guardian \
    father mother player donor volunteer lead salesperson reviewer signer payee payer profile billing shipping \
    kunde kunden mitarbeiter benutzer personen cliente usuario empleado utilisateur";
const NAMES: &str = "name displayname nom nombre nome naam";
/// A column with one of these names may hold a person's name, or a key or a code in its place.
const ROLES: &str = "by assignee reporter login handle";

/// A table that is so called has an address or a telephone, and still no person's name.
const BODIES: &str = "company companies organization organisation org business merchant vendor supplier shop \
    store branch office location site tenant team workspace brand school hotel restaurant venue list template campaign";
/// In a table with one of these in its name, a `key` or a `code` lets its holder in.
const PROOFS: &str = "oauth confirmation verification invitation invite otp mfa authenticator";
/// In such a table, these words may stand before it.
const PROOF_OWNERS: &str = "device user auth";
/// A number whose name begins with one of these is an amount.
const AMOUNTS: &str = "num count total n max min";

/// What a name stands in.
#[derive(Clone, Copy)]
pub struct Context<'a> {
    /// The name of the table, or of the key above.
    pub name: &'a str,
    /// Whether the names beside it show that each row is about a person.
    pub is_about_people: bool,
}

#[derive(Clone, Copy)]
pub struct Clue {
    pub kind: Kind,
    /// A sure clue stands unless the values speak against it. Another only makes them count for more.
    pub is_sure: bool,
}

impl<'a> Context<'a> {
    pub fn of<'c>(name: &'a str, mut columns: impl Iterator<Item = &'c str>) -> Self {
        let alone = Self { name, is_about_people: false };
        let is_a_persons = |column| {
            let clue = clue(alone, column, relation::Kind::Text).filter(|clue| clue.is_sure);
            clue.is_some_and(|it| {
                matches!(it.kind, Kind::Email | Kind::Phone | Kind::BirthDate | Kind::Card)
            })
        };
        let words = words(name);
        let is_about_people = ends_in(&words, PEOPLE)
            || !ends_in(&words, BODIES)
                && (ends_in(&words, "address") || columns.any(is_a_persons));
        Self { name, is_about_people }
    }
}

pub fn clue(context: Context, name: &str, holds: relation::Kind) -> Option<Clue> {
    if holds.is_secret(context.name, name) {
        return Some(Clue { kind: Kind::Secret, is_sure: true });
    }
    let mut own = words(name);
    let first = own.first()?;
    if let [before @ .., last] = own.as_slice()
        && is_in("key code", last)
        && before.iter().all(|word| is_in(PROOF_OWNERS, word))
        && matches!(holds, relation::Kind::Text | relation::Kind::Opaque)
    {
        let is_a_proof = |word: &String| {
            PROOFS.split(' ').any(|proof| word.trim_end_matches('s').ends_with(proof))
        };
        // In any other table, it is a secret if its values look random.
        return Some(Clue {
            kind: Kind::Secret,
            is_sure: words(context.name).iter().any(is_a_proof),
        });
    }
    if holds == relation::Kind::Number && own.len() > 1 && is_in(AMOUNTS, first) {
        return None;
    }
    // What people are searched by is a copy of their names.
    if first == "search" && context.is_about_people && can_hold(holds, Kind::PersonName) {
        return Some(Clue { kind: Kind::PersonName, is_sure: true });
    }
    // A name such as `line1` or `number` takes its meaning from the table's.
    if own.iter().all(|word| is_in(FORMS, word)) {
        own = [words(context.name), own].concat();
    }
    // Whose it is can come last too, as in `email_cliente`.
    let stems = std::iter::successors(Some(own.as_slice()), |stem| {
        let (last, before) = stem.split_last()?;
        (is_in(FORMS, last) || is_in(PEOPLE, last)).then_some(before)
    });
    let stems = stems.take_while(|stem| !ends_in(stem, LOOK_ALIKES));
    let clue = stems.filter_map(|stem| by_ending(context, stem)).min_by_key(|clue| !clue.is_sure);
    clue.filter(|clue| can_hold(holds, clue.kind))
}

pub fn is_version(name: &str) -> bool {
    words(name).iter().any(|word| is_in("version versions ver release build firmware oid", word))
}

/// Says whether the word is in one of the lists here, and so is part of a schema and no one's data.
pub fn is_known(word: &str) -> bool {
    let mut lists = TERMS.iter().map(|(_, terms)| *terms).chain([FORMS, PEOPLE, NAMES, ROLES]);
    lists.any(|list| is_in(list, word) || word.strip_suffix('s').is_some_and(|it| is_in(list, it)))
}

pub fn words(name: &str) -> Vec<String> {
    secrets::words(name).iter().map(|word| folded(word)).collect()
}

fn by_ending(context: Context, stem: &[String]) -> Option<Clue> {
    if let Some((kind, _)) = TERMS.iter().find(|(_, terms)| ends_in(stem, terms)) {
        return Some(Clue { kind: *kind, is_sure: true });
    }
    let person = |is_sure| Some(Clue { kind: Kind::PersonName, is_sure });
    let (last, before) = stem.split_last()?;
    let before = before.strip_suffix(&["display".into()]).unwrap_or(before);
    match NAMES.split(' ').rev().find_map(|name| last.strip_suffix(name)) {
        Some("") if before.is_empty() => person(context.is_about_people),
        Some("") => person(ends_in(before, PEOPLE)),
        Some(glued) => person(PEOPLE.split(' ').any(|people| glued.ends_with(people))),
        None if ends_in(stem, PEOPLE) || ends_in(stem, ROLES) => person(false),
        None => None,
    }
}

/// Says whether the words end in one of the terms, or in its plural.
fn ends_in(words: &[String], terms: &str) -> bool {
    let joined = words.concat();
    let starts: Vec<usize> =
        (0..words.len()).map(|count| words.iter().take(count).map(String::len).sum()).collect();
    let forms = [Some(joined.as_str()), joined.strip_suffix('s'), joined.strip_suffix("es")];
    forms.into_iter().flatten().any(|name| {
        terms.split(' ').any(|term| {
            name.strip_suffix(term).is_some_and(|before| {
                let is_in_last_word = starts.last().is_some_and(|&start| before.len() > start);
                starts.contains(&before.len())
                    || is_in_last_word && term.len() >= SHORTEST_ENDING && !is_in(NO_ENDINGS, term)
            })
        })
    })
}

fn can_hold(holds: relation::Kind, kind: Kind) -> bool {
    match holds {
        relation::Kind::Flag | relation::Kind::Code => false,
        relation::Kind::Time => kind == Kind::BirthDate,
        relation::Kind::Number => !matches!(kind, Kind::Email | Kind::PersonName),
        relation::Kind::Text | relation::Kind::Document | relation::Kind::Opaque => true,
    }
}
