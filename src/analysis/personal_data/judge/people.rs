//! Knows people's names and streets, by lists of the commonest words in them.

use std::{collections::HashSet, sync::LazyLock};

use unicode_normalization::{UnicodeNormalization, char::is_combining_mark};

use crate::secrets::is_in;

/// Neither list has a name that is also an everyday English word, such as Mark or Brown.
static GIVEN: LazyLock<HashSet<&str>> =
    LazyLock::new(|| include_str!("given_names.txt").split_whitespace().collect());
static FAMILY: LazyLock<HashSet<&str>> =
    LazyLock::new(|| include_str!("family_names.txt").split_whitespace().collect());

const FAMILY_ENDINGS: &str = "sson sen mann meyer ez ski ska sky wicz czyk ova ov enko escu oglu poulos ini elli etti ucci strom qvist \
    nen ovic evic oglou akis idis shvili dottir ов ова ев ева ин ина вич вна чук скии ская енко";
/// In these scripts the family name comes first, and there are no capitals.
const FAMILIES_FIRST: &str = "佐藤 鈴木 高橋 田中 伊藤 渡辺 山本 中村 小林 加藤 吉田 山田 佐々木 山口 松本 井上 木村 林 斎藤 清水 \
    王 李 张 張 刘 劉 陈 陳 杨 楊 黄 黃 赵 吴 周 徐 孙 马 朱 胡 郭 何 罗 郑 梁 김 이 박 최 정 강 조 윤 장 임 한 오 서 신 권";
const TITLES: &str = "mr mrs ms miss dr prof herr frau mme sr sra";
/// With one of these words, a name is that of a firm or a place.
const NOT_PEOPLE: &str = "inc ltd llc plc llp corp corporation co company gmbh ag kg sa sarl bv pty group holdings \
    and sons partners bank university college institute school hospital airport airlines international foundation \
    city county north south east west new lake port fort saint san santa street road avenue";
/// In English these follow the street's name, which follows the number.
const STREETS_AFTER: &str = "street st road rd avenue ave lane ln drive dr boulevard blvd way court ct place pl \
    parkway pkwy marg nagar terrace close crescent square highway hwy circle trail loop row gardens";
const STREETS_BEFORE: &str = "rue avenue boulevard chemin impasse allee calle avenida av paseo plaza carrer camino ronda pasaje rambla \
    via viale piazza corso rua travessa rodovia estrada praca alameda largo beco calzada circuito cerrada privada andador \
    carrera strada aleea bulevardul calea jalan jl duong namesti ul ulica ул улица пр проспект пер бул вул вулиця";
/// These end the street's name, and the number follows.
const STREET_ENDINGS: &str = "strasse str weg gasse platz allee ring damm straat laan gracht steeg singel kade dreef plein \
    gatan vagen vej gade stræde vænget veien vegen gata katu tie polku kuja ova ska cka";
/// In Japanese, Chinese and Korean, one of these stands beside a house's number.
const HOUSE_MARKS: [&str; 7] = ["丁目", "番地", "路", "街", "로 ", "길 ", "번지"];
/// A number follows these.
const UNITS: &str = "strasse box apt apartment suite flat piso puerta depto utca sokak caddesi";
const POSTCODES: [&str; 6] = ["9999 ", "99999 ", "999999 ", "999 99 ", "99-999 ", "9999-999 "];
const LONGEST_ADDRESS: usize = 200;

/// Gives a word in lower case and without accents.
pub fn folded(word: &str) -> String {
    if word.is_ascii() {
        return word.to_ascii_lowercase();
    }
    word.to_lowercase().replace('ß', "ss").nfd().filter(|c| !is_combining_mark(*c)).collect()
}

pub fn is_listed(word: &str) -> bool {
    GIVEN.contains(word) || FAMILY.contains(word)
}

pub fn is_name(value: &str) -> bool {
    if FAMILIES_FIRST.split(' ').any(|family| value.starts_with(family)) {
        return value.chars().count() <= if value.contains(' ') { 7 } else { 4 };
    }
    let is_spelt_so = value.len() <= 60
        && value.starts_with(char::is_uppercase)
        && value.chars().all(|c| c.is_alphabetic() || " .,'’-".contains(c));
    if !is_spelt_so {
        return false;
    }
    let written: Vec<&str> =
        value.split([' ', '.', ',', '-']).filter(|it| !it.is_empty()).collect();
    let words: Vec<String> = written.iter().map(|word| folded(word)).collect();
    let Some(first) = words.first() else { return false };
    words.len() <= 5
        && written.last().is_some_and(|last| last.starts_with(char::is_uppercase))
        && !words.iter().any(|word| is_in(NOT_PEOPLE, word))
        && (words.iter().take(2).any(|word| GIVEN.contains(word.as_str()))
            || words.iter().rev().take(2).any(|word| is_family_name(word))
            || words.len() > 1 && is_in(TITLES, first))
}

fn is_family_name(word: &str) -> bool {
    let has_ending = |ending| word.strip_suffix(ending).is_some_and(|stem| stem.len() >= 3);
    FAMILY.contains(word) || FAMILY_ENDINGS.split(' ').any(has_ending)
}

pub fn is_street(value: &str) -> bool {
    if value.len() > LONGEST_ADDRESS || !value.contains(char::is_numeric) {
        return false;
    }
    if HOUSE_MARKS.iter().any(|mark| value.contains(mark)) {
        return true;
    }
    let parts = value.split([' ', ',', '.', '\n']).filter(|word| !word.is_empty());
    let words: Vec<String> = parts.map(folded).collect();
    let is_number =
        |word: &String| word.len() <= 6 && word.starts_with(|c: char| c.is_ascii_digit());
    ends_in_town(value)
        || words.iter().enumerate().any(|(at, word)| {
            let (before, after) = (words.iter().take(at).rev(), words.iter().skip(at + 1));
            let is_ending =
                STREET_ENDINGS.split(' ').any(|it| word.ends_with(it) && word.len() > it.len() + 2);
            is_in(STREETS_AFTER, word) && before.clone().skip(1).take(3).any(is_number)
                || is_in(STREETS_BEFORE, word) && at <= 2 && words.iter().any(is_number)
                || (is_ending || is_in(UNITS, word)) && after.take(1).any(is_number)
        })
}

/// An address in the USA ends in a state and a ZIP code. Most others have a postcode and a town after a house's number.
fn ends_in_town(value: &str) -> bool {
    let Some((street, last_line)) = value.rsplit_once([',', '\n']) else { return false };
    let shape = super::numbers::shape(last_line.trim_start());
    let has_town = |postcode: &&str| {
        let town = shape.strip_prefix(postcode);
        town.is_some_and(|town| town.starts_with(char::is_uppercase) && !town.contains('9'))
    };
    shape == "AA 99999" || street.contains(char::is_numeric) && POSTCODES.iter().any(has_town)
}
