//! Any JSON: the same value comes out, but for numbers that become strings of the same digits.

#![no_main]

use ntl_postgres_mcp_server::pg::{
    RawValue,
    values::{self, Scalar, Shape},
};
use serde_json::Value;

fn check(given: &Value, sent: &Value) {
    match (given, sent) {
        (Value::Number(number), Value::String(text)) => assert_eq!(*number, text.parse().unwrap()),
        (Value::Number(_), _) => {
            let double = sent.as_f64().expect("a number that stays must be finite");
            let is_zero =
                !given.to_string().split('e').next().unwrap().contains(|c| matches!(c, '1'..='9'));
            assert!(given == sent && (double == 0.0) == is_zero);
            if let Ok(integer) = given.to_string().parse::<i128>() {
                assert_eq!(double.to_string().parse(), Ok(integer));
            }
        }
        (Value::Array(given), Value::Array(sent)) if given.len() == sent.len() => {
            given.iter().zip(sent).for_each(|(given, sent)| check(given, sent));
        }
        (Value::Object(given), Value::Object(sent)) if given.keys().eq(sent.keys()) => {
            given.values().zip(sent.values()).for_each(|(given, sent)| check(given, sent));
        }
        _ => assert_eq!(given, sent),
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    if let values::Value::Json(sent) =
        values::decode(RawValue::Whole(bytes), Shape::Scalar(Scalar::Json))
    {
        check(&serde_json::from_slice(bytes).unwrap(), &serde_json::from_str(&sent).unwrap());
    }
});
