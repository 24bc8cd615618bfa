//! What a write is expected to do. None of it is run to find out.

use crate::{
    analysis::forecast,
    db::{
        Query, Reader,
        plan::{ExplainMode, Node, Plan},
    },
    sql,
    toolbox::any_tool::Proposal,
};

/// Describes the effect in lines of plain text.
pub async fn expected(reader: &mut Reader<'_>, proposal: &Proposal) -> Vec<String> {
    if let Some(effect) = &proposal.effect {
        return effect.clone();
    }
    let Some(text) = proposal.sql.as_deref() else {
        return vec!["Unknown: this tool does not say what it runs.".into()];
    };
    let params: Vec<_> = proposal.params.iter().map(Option::as_deref).collect();
    let mut lines = Vec::new();
    if sql::statements(text).nth(1).is_none()
        && let Ok(explained) =
            reader.explain(Query { text, params: &params }, None, ExplainMode::OfWrite).await
    {
        let plan = &explained.plan;
        let changes = plan.nodes.iter().filter(|node| node.kind == "ModifyTable");
        lines.extend(changes.map(|change| estimate(plan, change)));
    }
    lines.extend(forecast::expected_effect(reader, text).await);
    lines
}

fn estimate(plan: &Plan, change: &Node) -> String {
    // Before PostgreSQL 14, each partition is a source of its own.
    let sources =
        plan.children(change).filter(|child| matches!(&*child.relationship, "Outer" | "Member"));
    let rows: f64 = sources.map(|source| source.rows).sum();
    let [operation, schema, table] = [&change.operation, &change.schema, &change.relation]
        .map(|part| part.as_deref().unwrap_or_default());
    format!(
        "{} on {schema}.{table}: about {rows:.0} {}, by the planner's estimate. Triggers and cascades are not counted.",
        operation.to_uppercase(),
        if rows == 1.0 { "row" } else { "rows" }
    )
}
