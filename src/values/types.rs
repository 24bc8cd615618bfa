//! How each type is decoded.

use postgres_protocol::Oid;
use postgres_types::{Kind, Type as BuiltIn};

#[derive(Debug, Clone)]
pub struct Type {
    pub name: String,
    pub shape: Shape,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Shape {
    Scalar(Scalar),
    Array { element: Scalar, delimiter: char },
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Scalar {
    Bool,
    /// A number of a type whose finite values all fit a double, which int8 and numeric do not.
    Number,
    Bytes,
    Json,
    Timestamp,
    Instant,
    Text,
}

impl Type {
    /// Gives `None` for a type that only the database's catalogue can name.
    pub fn built_in(oid: Oid) -> Option<Self> {
        let known = BuiltIn::from_oid(oid)?;
        // int2vector and oidvector have elements too, but no braces.
        Some(match (known.kind(), known.name().strip_prefix('_')) {
            (Kind::Array(element), Some(name)) => Self {
                name: format!("{name}[]"),
                shape: Shape::Array {
                    element: Scalar::of(element.oid()),
                    delimiter: if *element == BuiltIn::BOX { ';' } else { ',' },
                },
            },
            (_, Some(name)) => Self {
                name: format!("{name}[]"),
                shape: Shape::Array { element: Scalar::Text, delimiter: ',' },
            },
            (_, None) => {
                Self { name: known.name().to_owned(), shape: Shape::Scalar(Scalar::of(oid)) }
            }
        })
    }

    /// Gives the built-in type. Any other type is treated as text, and is named by its oid.
    pub fn built_in_or_text(oid: Oid) -> Self {
        Self::built_in(oid).unwrap_or_else(|| Self {
            name: format!("type {oid}"),
            shape: Shape::Scalar(Scalar::Text),
        })
    }
}

impl Scalar {
    pub fn of(oid: Oid) -> Self {
        match BuiltIn::from_oid(oid) {
            Some(BuiltIn::BOOL) => Self::Bool,
            Some(
                BuiltIn::INT2 | BuiltIn::INT4 | BuiltIn::OID | BuiltIn::FLOAT4 | BuiltIn::FLOAT8,
            ) => Self::Number,
            Some(BuiltIn::BYTEA) => Self::Bytes,
            Some(BuiltIn::JSON | BuiltIn::JSONB) => Self::Json,
            Some(BuiltIn::TIMESTAMP) => Self::Timestamp,
            Some(BuiltIn::TIMESTAMPTZ) => Self::Instant,
            _ => Self::Text,
        }
    }
}
