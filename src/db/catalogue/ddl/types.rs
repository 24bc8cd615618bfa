//! Writes `CREATE TYPE` and `CREATE DOMAIN`.

use super::script::{Script, clause, clauses, lines, rereadable};
use crate::{
    db::catalogue::{Attribute, DomainConstraint, DomainShape, Shape, Type},
    sql::{QualifiedName, quote_literal},
};

pub fn r#type(Type { name, shape, comment }: &Type) -> String {
    let mut script = Script::default();
    let keyword = if matches!(shape, Shape::Domain(_)) { "DOMAIN" } else { "TYPE" };
    script.comment(format_args!("{keyword} {name}"), comment);
    match shape {
        Shape::Enum(labels) => {
            let labels: Vec<String> = labels.iter().map(|label| quote_literal(label)).collect();
            script.add(format_args!("CREATE TYPE {name} AS ENUM ({})", labels.join(", ")));
        }
        Shape::Composite(attributes) => composite(name, attributes, &mut script),
        Shape::Domain(shape) => domain(name, shape, &mut script),
        Shape::Range(range) => {
            let options = [
                Some(format!("SUBTYPE = {}", range.subtype)),
                clause("SUBTYPE_OPCLASS =", &range.operator_class),
                clause("COLLATION =", &range.collation),
                clause("CANONICAL =", &range.canonical),
                clause("SUBTYPE_DIFF =", &range.difference),
                clause("MULTIRANGE_TYPE_NAME =", &range.multirange),
            ];
            let options: Vec<String> = options.into_iter().flatten().collect();
            script.add(format_args!("CREATE TYPE {name} AS RANGE {}", lines(&options)));
        }
    }
    script.finish()
}

pub fn attribute(Attribute { name, r#type, collation, .. }: &Attribute) -> String {
    clauses([Some(format!("{name} {type}")), clause("COLLATE", collation)])
}

pub fn domain_constraint(constraint: &DomainConstraint) -> String {
    format!("CONSTRAINT {} {}", constraint.name, rereadable(&constraint.definition))
}

fn composite(name: &QualifiedName, attributes: &[Attribute], script: &mut Script) {
    let items: Vec<String> = attributes.iter().map(attribute).collect();
    script.add(format_args!("CREATE TYPE {name} AS {}", lines(&items)));
    for attribute in attributes {
        script.comment(format_args!("COLUMN {name}.{}", attribute.name), &attribute.comment);
    }
}

fn domain(name: &QualifiedName, domain: &DomainShape, script: &mut Script) {
    let mut parts = vec![clauses([
        Some(format!("CREATE DOMAIN {name} AS {}", domain.base_type)),
        clause("COLLATE", &domain.collation),
        clause("DEFAULT", &domain.default),
        domain.is_not_null.then(|| "NOT NULL".into()),
    ])];
    parts.extend(
        domain.constraints.iter().filter(|constraint| constraint.is_valid).map(domain_constraint),
    );
    script.add(parts.join("\n    "));
    for constraint in &domain.constraints {
        if !constraint.is_valid {
            script.add(format_args!("ALTER DOMAIN {name} ADD {}", domain_constraint(constraint)));
        }
        let object = format_args!("CONSTRAINT {} ON DOMAIN {name}", constraint.name);
        script.comment(object, &constraint.comment);
    }
}
