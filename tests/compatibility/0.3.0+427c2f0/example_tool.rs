//! Tools for the shop.

use serde::Deserialize;

use super::{Argument, Call, Group, Handler, Tool};
use crate::db::{Reader, Record};
use crate::output::{List, Outcome, Report};

pub const GROUP: Group = Group::new("shop", &[OLDEST_ORDERS]);

const OLDEST_ORDERS: Tool = Tool {
    name: "oldest_orders",
    title: "Oldest orders",
    description: "List the oldest orders that have a status.",
    arguments: &[Argument::choice("status", &["placed", "paid"])],
    handler: Handler::Read(|call, reader| Box::pin(oldest_orders(call, reader))),
};

#[derive(Deserialize)]
struct Arguments<'a> {
    status: &'a str,
}

async fn oldest_orders(call: &Call<'_>, mut reader: Reader<'_>) -> Outcome {
    let Arguments { status } = call.arguments()?;
    let sql = "SELECT id, placed_at FROM public.orders WHERE status = $1 ORDER BY 2 LIMIT 21";
    let orders: Vec<Record> = reader.records(sql, &[Some(status)]).await?;
    let list = List::table("orders", &orders).titled("Orders").when_empty("None.").limited_to(20);
    call.answer(Report::default().list(list))
}
