//! One function as a tool.

use std::rc::Rc;

use futures::future::LocalBoxFuture;
use serde_json::Value;

use super::catalogue::{self, Function};
use crate::{
    db::{self, Page, Param, Query, Script},
    output::{Failure, Outcome},
    sql::quote_identifier,
    toolbox::{
        AnyTool, Argument, Call, CallerSession, Capability, Hints, Parameter, Proposal, Proposing,
        running::{self, DRY_RUN, LIMIT, OFFSET, WriteRequest},
        same_name,
    },
};

pub struct SavedTool {
    schema: String,
    function: Rc<Function>,
    databases: Vec<String>,
}

impl SavedTool {
    pub fn new(schema: &str, function: Rc<Function>, database: &str) -> Self {
        Self { schema: schema.into(), function, databases: vec![database.into()] }
    }

    pub fn share_if_equal(&mut self, other: &Function, database: &str) {
        if (other.is_volatile, &other.arguments)
            == (self.function.is_volatile, &self.function.arguments)
        {
            self.databases.push(database.into());
        }
    }

    /// Gives the arguments that we add. A function's own argument of the same name replaces ours.
    fn extras(&self) -> impl Iterator<Item = Argument> {
        let ours: &[Argument] =
            if self.function.is_volatile { &[LIMIT, DRY_RUN] } else { &[LIMIT, OFFSET] };
        let own = &self.function.arguments;
        ours.iter().copied().filter(|extra| !own.iter().any(|own| same_name(&own.name, extra.name)))
    }

    /// Writes the statement that calls the function, and its values. An argument that is not given is left to its default.
    fn statement<'a>(&self, call: &'a Call) -> (String, Vec<Param<'a>>) {
        let (mut named, mut params) = (Vec::new(), Vec::new());
        // By name, Postgres finds a variadic function only if every argument is there.
        let needs_all = self.function.arguments.iter().any(|argument| argument.is_variadic);
        for argument in &self.function.arguments {
            let value = match (
                call.argument(&argument.name).and_then(Value::as_str),
                &argument.default_sql,
            ) {
                (None, Some(default)) if needs_all => format!("({default})"),
                (None, Some(_)) => continue,
                (value, _) => {
                    params.push(value);
                    format!("${}", params.len())
                }
            };
            let variadic = if argument.is_variadic { "VARIADIC " } else { "" };
            named.push(format!("{variadic}{} => {value}", quote_identifier(&argument.name)));
        }
        let [schema, name] = [&self.schema, &self.function.name].map(|name| quote_identifier(name));
        (format!("SELECT * FROM {schema}.{name}({})", named.join(", ")), params)
    }

    fn extra<'c>(&self, call: &'c Call, name: &str) -> Option<&'c Value> {
        call.argument(name).filter(|_| self.extras().any(|extra| extra.name == name))
    }

    fn is_dry_run(&self, call: &Call) -> bool {
        self.extra(call, "dry_run").is_some_and(|flag| *flag == true)
    }

    async fn call(&self, call: &Call<'_>, session: CallerSession<'_>) -> Outcome {
        let extra = |name| self.extra(call, name);
        let number = |name| extra(name).and_then(Value::as_u64).map(|number| number as usize);
        let page =
            Page { limit: number("limit").unwrap_or(1_000), offset: number("offset").unwrap_or(0) };
        let (text, params) = self.statement(call);
        let query = Query { text: &text, params: &params };
        if !self.function.is_volatile {
            let mut reader = session.reader()?;
            let rows = reader.query(query, page).await.map_err(failure)?;
            let next_offset = extra("offset").map(|_| page.offset);
            return running::answer_read(call, &mut reader, query, &rows, next_offset).await;
        }
        let request = WriteRequest {
            query: &text,
            params,
            limit: page.limit,
            offset: page.offset,
            dry_run: self.is_dry_run(call),
            max_affected_rows: None,
            transaction: true,
            undo: None,
            offers_undo: false,
        };
        running::write(call, &mut session.writer()?, &Script::new(&text)?, &request, &failure).await
    }
}

/// The statement is ours, so a place in it would mean nothing to the caller.
fn failure(error: db::Error) -> Failure {
    let is_outdated = matches!(&error, db::Error::Rejected(rejection)
        if matches!(rejection.code(), "42883" | "42725" | "3F000") && !rejection.is_in_function());
    if is_outdated {
        catalogue::forget();
        return Failure::from(error)
            .advise("Its function was changed or dropped. List the tools again.");
    }
    error.into()
}

impl AnyTool for SavedTool {
    fn name(&self) -> &str {
        &self.function.name
    }

    fn title(&self) -> &str {
        &self.function.name
    }

    fn description(&self, _: &dyn Fn(&str) -> bool) -> String {
        let unexplained = || format!("Call the function {}.{}.", self.schema, self.function.name);
        self.function.description.clone().unwrap_or_else(unexplained)
    }

    fn parameters(&self) -> Vec<Parameter<'_>> {
        let mut parameters: Vec<Parameter> =
            self.function.arguments.iter().map(Parameter::of_function).collect();
        parameters.extend(self.extras().collect::<Vec<_>>());
        parameters
    }

    fn needs(&self) -> Capability {
        if self.function.is_volatile { Capability::Write } else { Capability::Read }
    }

    fn hints(&self) -> Hints {
        let writes = self.function.is_volatile;
        Hints { read_only: !writes, destructive: writes, idempotent: !writes }
    }

    fn databases(&self) -> Option<&[String]> {
        Some(&self.databases)
    }

    fn takes_sql(&self) -> bool {
        false
    }

    fn proposal<'a>(&'a self, call: &'a Call<'a>, _: CallerSession<'a>) -> Proposing<'a> {
        let (sql, params) = self.statement(call);
        let params = params.into_iter().map(|param| param.map(Into::into)).collect();
        let proposal =
            Proposal { sql: Some(sql), params, is_dry_run: self.is_dry_run(call), effect: None };
        Box::pin(std::future::ready(Ok(Some(proposal))))
    }

    fn run<'a>(
        &'a self,
        call: &'a Call<'a>,
        session: CallerSession<'a>,
    ) -> LocalBoxFuture<'a, Outcome> {
        Box::pin(self.call(call, session))
    }
}
