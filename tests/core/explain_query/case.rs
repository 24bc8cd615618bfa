//! Asks for a query's warnings, and follows their advice.

use serde_json::{Value, json};

use super::kinds;
use crate::support::{Database, Server, assert_has};

/// What `ORDERS` stands for in a query.
const ORDER: &str = r#""My app"."Order""#;

pub struct Case<'a> {
    pub db: &'a Database,
    pub server: Server,
    pub analyze: bool,
}

impl<'a> Case<'a> {
    pub fn new(db: &'a Database, analyze: bool) -> Self {
        Self { db, server: db.server(), analyze }
    }

    pub async fn explain(&self, query: &str) -> Value {
        let query = query.replace("ORDERS", ORDER);
        self.server.json("explain_query", json!({ "query": query, "analyze": self.analyze })).await
    }

    pub async fn is_healthy(&self, query: &str) {
        let result = self.explain(query).await;
        assert_eq!(result["warnings"], json!([]), "{query}\n{}", result["plan"].as_str().unwrap());
    }

    /// The finding of that kind, whose warning must have `words`.
    pub async fn finding(&self, query: &str, kind: &str, words: &[&str]) -> Value {
        let mut result = self.explain(query).await;
        let place = kinds(&result).iter().position(|found| *found == kind);
        let place = place.unwrap_or_else(|| panic!("no {kind} for {query}: {result:#}"));
        let warning = result["warnings"][place].as_str().unwrap();
        assert_has(warning, words);
        assert_has(warning, &statements(&result["findings"][place]));
        assert_has(
            result["plan"].as_str().unwrap(),
            &[result["findings"][place]["node"].as_str().unwrap()],
        );
        result["findings"][place].take()
    }

    /// Runs the advice. A setting becomes the database's, until `set` changes it.
    pub async fn is_cured(&self, query: &str, kind: &str, words: &[&str]) {
        let finding = self.finding(query, kind, words).await;
        assert_ne!(finding["sql"], json!([]), "{query}");
        for statement in statements(&finding) {
            match statement.strip_prefix("SET LOCAL ") {
                Some(setting) => self.set(setting).await,
                None => self.db.execute(statement).await,
            }
        }
        let after = self.explain(query).await;
        assert!(!kinds(&after).contains(&kind), "{finding} did not cure {query}: {after:#}");
    }

    /// `query` ends in the condition that is to be rewritten, and must keep its rows.
    pub async fn is_rewritten(&self, query: &str, kind: &str, words: &[&str]) {
        let finding = self.finding(query, kind, words).await;
        let (start, _) = query.split_once("WHERE").unwrap();
        let rewritten = format!("{start} WHERE {}", finding["rewrite"].as_str().unwrap());
        self.is_healthy(&rewritten).await;
        let rows = async |query: &str| {
            self.db.column(&format!("{} ORDER BY 1", query.replace("ORDERS", ORDER))).await
        };
        assert_ne!(rows(query).await, [""; 0]);
        assert_eq!(rows(&rewritten).await, rows(query).await);
    }

    pub async fn set(&self, setting: &str) {
        self.db.execute(&format!("ALTER DATABASE {} SET {setting}", self.db.name)).await;
    }
}

pub fn statements(finding: &Value) -> Vec<&str> {
    finding["sql"].as_array().unwrap().iter().map(|sql| sql.as_str().unwrap()).collect()
}
