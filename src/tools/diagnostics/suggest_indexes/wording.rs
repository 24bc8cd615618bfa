//! Puts the reasons, caveats and obstacles of the index search into words.

use crate::{
    analysis::indexes::{Caveat, Obstacle, Reason, Risk, Skip},
    db::RowReading,
    output::shorten,
    sql,
};

pub fn skip(skip: &Skip, statement: &str) -> String {
    match skip {
        Skip::OutOfTime => "The time for this call ran out. Send this statement in another.".into(),
        Skip::Locked => {
            "Another session has locked a table or index that its plan needs (SQLSTATE 55P03). \
                         Send it again later."
                .into()
        }
        Skip::NotAQuery => {
            "Only a SELECT, UPDATE or DELETE, or the query in another statement, can be advised \
                            on, with no write inside WITH."
                .into()
        }
        Skip::MayReadRows(reading) => {
            format!("This caller has neither the group sql nor data, and {}.", row_reading(reading))
        }
        Skip::FunctionFailed { sqlstate } => {
            format!("A function failed while it was planned (SQLSTATE {sqlstate}).")
        }
        Skip::Rejected(rejection) => {
            let (message, code) = (shorten(rejection.message(), 200), rejection.code());
            let stray =
                sql::stray_character(statement).map(|what| format!(" The SQL contains {what}."));
            format!("{message} (SQLSTATE {code}).{}", stray.unwrap_or_default())
        }
        Skip::Unexpected(problem) => format!("It could not be handled: {}.", shorten(problem, 200)),
    }
}

pub fn caveat(caveat: &Caveat) -> String {
    match caveat {
        Caveat::PlanPartlyRead => {
            "Its plan is so large that only a part was read. Send its slowest part by itself.".into()
        }
        Caveat::RefusedKey => "It tests an expression that is not known to be immutable, so no index was tried on \
                               it. Test the column itself, as with a range of times in place of a cast to date."
            .into(),
        Caveat::HiddenValue => {
            "A placeholder hides a range, pattern or key that matters. Send it with typical values.".into()
        }
        Caveat::Walk { risk: worst, has_given_values: true } => format!(
            "{} The planner would keep to that scan beside the usual indexes. If it is slow, index the filter's \
             columns, and find the rows in a MATERIALIZED CTE before the LIMIT.",
            risk(worst)
        ),
        Caveat::Walk { risk: worst, has_given_values: false } => {
            format!("{} If it is slow for some values, send it with those.", risk(worst))
        }
    }
}

pub fn obstacle(obstacle: &Obstacle) -> String {
    match obstacle {
        Obstacle::NoTrigrams { creation } => format!(
            "Its pattern needs a GIN index of trigrams. An operator can run CREATE EXTENSION pg_trgm; and then {creation}"
        ),
        Obstacle::DistanceNotBare { key, operator, creation } => format!(
            "An index gives the nearest rows only to an ORDER BY of the bare distance, ascending, with no other key: \
             ORDER BY {key} {operator} ... LIMIT n.{}",
            creation.as_ref().map(|sql| format!(" Then: {sql}")).unwrap_or_default()
        ),
        Obstacle::NeedsHalfvec { dimensions, most } => format!(
            "An HNSW index takes a vector of at most {most} dimensions. Cast both sides of the distance to \
             halfvec({dimensions}), and send that query."
        ),
        Obstacle::NeedsQuantizing { type_name, dimensions, most } => format!(
            "An HNSW index takes a {type_name} of at most {most} dimensions. Order by \
             binary_quantize(...)::bit({dimensions}) with <~>, send that query, and sort its rows again by the true distance."
        ),
        Obstacle::NoDimensions { type_name } => format!(
            "An HNSW index needs the number of dimensions. Declare the column as {type_name}(n), or cast it to that in \
             the query, and send the query again."
        ),
    }
}

pub fn reason(reason: &Reason) -> String {
    match reason {
        Reason::OnlyForRareValues { columns } => format!(
            "It helps only when the placeholder is a rare value of {}, and the costs are for the rarest.",
            columns.join(" or ")
        ),
        Reason::ServesOperator { operator, method, has_row_security } => {
            let drawback = match method.as_str() {
                "hnsw" => {
                    " Its results are approximate: a search may miss some of the nearest rows, and finds at most \
                     hnsw.ef_search of them (40 by default) before any filter. With a filter or a larger LIMIT, raise \
                     that, or set hnsw.iterative_scan (pgvector 0.8)."
                }
                "ivfflat" => {
                    " Its results are approximate. Raise ivfflat.probes to miss fewer of the nearest rows."
                }
                _ if *has_row_security => {
                    " A login that row-level security applies to may be unable to use it, as most such operators are \
                     not leakproof."
                }
                _ => "",
            };
            format!(
                "It serves the operator {operator}. Not checked by the planner, since hypopg cannot try a {method} \
                 index, and its size is a rough guess.{drawback}"
            )
        }
        Reason::EndsWalk(worst) => format!("{} This index leads straight to them.", risk(worst)),
        Reason::EndsWalkForValues(worst) => format!(
            "{} The planner would pass over an index for all values, so this one is partial, and serves only these.",
            risk(worst)
        ),
        Reason::ReplacesWalk(worst) => risk(worst),
    }
}

fn risk(Risk { rows, cost }: &Risk) -> String {
    format!(
        "The cost today is misleading. It assumes that the wanted rows are spread evenly, so that LIMIT ends the scan \
         early. If they are not, as when they are all old, up to {rows:.0} rows are read, at a cost of {cost:.0}."
    )
}

fn row_reading(reading: &RowReading) -> String {
    match reading {
        RowReading::By(function) => format!(
            "the planner could run {function}(), which may read rows. Send the statement with a constant or $1 in \
             place of that call, and with tables in place of a view that makes it"
        ),
        RowReading::InDoubt => {
            "what the planner would run cannot be told. Spell names without U&, and call fewer functions".into()
        }
    }
}
