//! Any bytes as a value or an array of any type: always valid JSON.

#![no_main]

use ntl_postgres_mcp_server::pg::{
    RawValue,
    values::{Scalar, Shape, decode},
};

const SCALARS: [Scalar; 7] = [
    Scalar::Bool,
    Scalar::Number,
    Scalar::Bytes,
    Scalar::Json,
    Scalar::Timestamp,
    Scalar::Instant,
    Scalar::Text,
];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    for element in SCALARS {
        for shape in [Shape::Scalar(element), Shape::Array { element, delimiter: ',' }] {
            for raw in [RawValue::Whole(bytes), RawValue::Cut { head: bytes, length: usize::MAX }] {
                let mut json = String::new();
                decode(raw, shape).write_json(&mut json);
                assert!(
                    serde_json::from_str::<serde_json::Value>(&json).is_ok(),
                    "{shape:?}: {json}"
                );
            }
        }
    }
});
