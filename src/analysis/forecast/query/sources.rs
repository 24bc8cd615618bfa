//! Works out what a query reads from, and so which column a name means.

use std::rc::Rc;

use super::{Analyser, ResultColumns, renamed};
use crate::{
    analysis::forecast::{
        meter::bytes,
        world::{DataType, Field, Id},
    },
    sql::{Kind, Name, Node, Tree},
};

const SYSTEM_COLUMNS: [&str; 6] = ["tableoid", "ctid", "xmin", "xmax", "cmin", "cmax"];
/// A query with more columns than this in its `FROM` is charged for the memory that they take.
const FEW_FIELDS: usize = 2_000;

/// What one query or subquery reads from.
#[derive(Default)]
pub struct Scope {
    pub sources: Vec<Source>,
    /// A bare name or `*` can mean these columns. A column in a join's `USING` is listed once.
    fields: ResultColumns,
}

#[derive(Clone)]
pub struct Source {
    pub alias: Option<String>,
    /// This is the item in `FROM`, or the name of the table that is written.
    pub item: Node,
    pub fields: ResultColumns,
}

pub enum Meaning {
    Column(DataType),
    Ambiguous,
    Missing,
    /// The name may mean a whole row, a column of a source that is not known, or the like.
    Unknown,
}

impl Scope {
    pub fn star(&self) -> Option<Vec<Field>> {
        self.fields.as_deref().cloned()
    }

    pub fn source(&self, alias: &str) -> Option<&Source> {
        self.sources.iter().find(|source| source.alias.as_deref() == Some(alias))
    }
}

impl Analyser<'_> {
    /// Finds what a reference to a column means at the place where it stands.
    pub(super) fn meaning(&self, reference: &Node, name: &Name) -> Meaning {
        let among = |fields: &ResultColumns| {
            let Some(fields) = fields else { return Meaning::Unknown };
            self.world.meter.charge_work(fields.len() / 8);
            let mut found = fields.iter().filter(|field| field.name == name.name);
            match (found.next(), found.next()) {
                (Some(only), None) => Meaning::Column(only.data_type.clone()),
                (Some(_), Some(_)) => Meaning::Ambiguous,
                _ if SYSTEM_COLUMNS.contains(&name.name.as_str()) => Meaning::Unknown,
                _ => Meaning::Missing,
            }
        };
        if let Some(alias) = &name.schema {
            // A function can be called as if it were a column of its argument.
            let function = Name::unqualified(&name.name);
            let is_function = || {
                self.world.routines.named(&function, &self.world.settings).any(|own| own.takes(1))
            };
            return match among(&self.fields_of_alias(reference, alias)) {
                Meaning::Missing if is_function() => Meaning::Unknown,
                found => found,
            };
        }
        let scopes = self.scopes_around(reference);
        let own = self.own.map(|table| self.fields_of(table));
        let all = scopes.iter().map(|level| &level.fields).chain(&own);
        let is_row = scopes.iter().any(|level| level.source(&name.name).is_some())
            || self.own.is_some_and(|table| self.world.table(table).name == name.name);
        let found = all.map(among).find(|found| !matches!(found, Meaning::Missing));
        found.unwrap_or(if is_row { Meaning::Unknown } else { Meaning::Missing })
    }

    pub(super) fn fields_of_alias(&self, from: &Node, alias: &str) -> ResultColumns {
        let scopes = self.scopes_around(from);
        match scopes.iter().find_map(|level| level.source(alias)) {
            Some(source) => source.fields.clone(),
            None => {
                self.fields_of(self.own.filter(|table| self.world.table(*table).name == alias)?)
            }
        }
    }

    /// Lists the scopes of the surrounding queries that `node` can see, with the innermost first.
    pub(super) fn scopes_around(&self, node: &Node) -> Vec<Rc<Scope>> {
        let (mut scopes, mut is_hidden, mut inner) = (Vec::new(), false, node.clone());
        for outer in node.ancestors().skip(1) {
            self.world.meter.charge_work(1);
            match outer.kind() {
                Kind::WITH_TABLE => is_hidden = true,
                Kind::PAREN_FROM_ITEM if inner.is_query() || inner.query().is_some() => {
                    is_hidden = !outer.has(Kind::LATERAL_KW)
                }
                // What an INSERT reads does not see what it writes.
                Kind::INSERT if inner.is_query() => is_hidden = false,
                Kind::SELECT
                | Kind::SELECT_INTO
                | Kind::INSERT
                | Kind::UPDATE
                | Kind::DELETE
                | Kind::MERGE => {
                    scopes.extend((!is_hidden).then(|| self.scope(&outer)));
                    is_hidden = false;
                }
                _ => {}
            }
            inner = outer;
        }
        scopes
    }

    pub(super) fn scope(&self, query: &Node) -> Rc<Scope> {
        self.remembered(&self.scopes, query, || {
            let (mut sources, mut lists) = (Vec::new(), Vec::new());
            if let Some(item) = query.written_table() {
                let (alias, fields) = (item.exposed_name(), self.fields_named(&item));
                lists.push(fields.clone());
                let excluded = Source {
                    alias: Some("excluded".into()),
                    item: item.clone(),
                    fields: fields.clone(),
                };
                sources.push(Source { alias, item, fields });
                sources.extend((query.kind() == Kind::INSERT).then_some(excluded));
            }
            let clauses = query.children().filter(|clause| {
                matches!(
                    clause.kind(),
                    Kind::FROM_CLAUSE | Kind::USING_CLAUSE | Kind::USING_ON_CLAUSE
                )
            });
            for item in clauses
                .flat_map(|clause| clause.children())
                .filter(|item| item.kind() != Kind::ON_CLAUSE)
            {
                lists.push(self.add_item(query, &item, &mut sources, 0));
            }
            Rc::new(Scope { sources, fields: self.side_by_side(lists) })
        })
    }

    fn side_by_side(&self, all: Vec<ResultColumns>) -> ResultColumns {
        let all = all.into_iter().collect::<Option<Vec<_>>>()?;
        self.world.meter.charge_work(all.iter().map(|fields| 1 + fields.len()).sum());
        Some(Rc::new(all.iter().flat_map(|fields| fields.iter().cloned()).collect()))
    }

    /// Adds the sources of one item of a `FROM`, and returns its columns.
    fn add_item(
        &self,
        query: &Node,
        item: &Node,
        sources: &mut Vec<Source>,
        depth: usize,
    ) -> ResultColumns {
        let inner = item.first_child().filter(|_| depth < super::MOST_DEPTH)?;
        if item.kind() == Kind::FUNCTION_FROM_ITEM || item.has(Kind::LATERAL_KW) {
            // A function or a LATERAL item sees the sources that come before it.
            let fields =
                self.side_by_side(sources.iter().map(|source| source.fields.clone()).collect());
            self.scopes
                .borrow_mut()
                .insert(query.clone(), Rc::new(Scope { sources: sources.clone(), fields }));
        }
        let fields = match item.kind() {
            Kind::JOIN_EXPR => {
                let join = item.child(Kind::JOIN)?;
                let left = self.add_item(query, &inner, sources, depth + 1);
                let right = self.add_item(query, &join.children().nth(1)?, sources, depth + 1);
                return self.joined(&join, &left?, &right?);
            }
            Kind::PAREN_EXPR if item.query().is_none() => {
                return self.add_item(query, &inner, sources, depth + 1);
            }
            Kind::RELATION_FROM_ITEM => self.fields_named(item),
            Kind::PAREN_FROM_ITEM if inner.is_query() || inner.query().is_some() => {
                self.result_columns(&inner)
            }
            Kind::PAREN_FROM_ITEM => self.add_item(query, &inner, sources, depth + 1),
            Kind::FUNCTION_FROM_ITEM => self.fields_of_call(item, &inner),
            _ => None,
        };
        let fields = renamed(
            fields,
            item.child(Kind::FROM_ALIAS).and_then(|alias| alias.child(Kind::COLUMN_LIST)),
        );
        let called = || inner.called_function().map(|function| function.name);
        let alias = if item.kind() == Kind::FUNCTION_FROM_ITEM && !item.has(Kind::FROM_ALIAS) {
            called()
        } else {
            item.exposed_name()
        };
        let count = fields.as_ref().map_or(0, |fields| fields.len());
        self.world.meter.charge_work(2 * count);
        if count * sources.len() > FEW_FIELDS {
            self.world.meter.charge_memory(count * bytes::ENTRY);
        }
        sources.push(Source { alias, item: item.clone(), fields: fields.clone() });
        fields
    }

    /// Lists a join's columns. Those that the sides share by `USING` or `NATURAL` come first, and
    /// only once.
    fn joined(&self, join: &Node, left: &[Field], right: &[Field]) -> ResultColumns {
        let find = |side: &[Field], name: &str| {
            side.iter().find(|field| field.name == name).map(|field| field.data_type.clone())
        };
        let shared: Vec<String> = match join.child(Kind::JOIN_USING_CLAUSE) {
            Some(clause) => clause.plain_names(Kind::COLUMN_NAME_REF),
            None if join.has(Kind::NATURAL_KW) => {
                self.world.meter.charge_work(left.len() * right.len() / 8);
                left.iter()
                    .map(|field| field.name.clone())
                    .filter(|name| find(right, name).is_some())
                    .collect()
            }
            None => Vec::new(),
        };
        self.world.meter.charge_work((left.len() + right.len()) * (2 + shared.len() / 8));
        let merged = |name: &String| {
            let data_type = self.world.types.common(&[find(left, name)?, find(right, name)?]);
            Some(Field { name: name.clone(), data_type })
        };
        let mut fields: Vec<Field> = shared.iter().map(merged).collect::<Option<_>>()?;
        fields.extend(
            left.iter().chain(right).filter(|field| !shared.contains(&field.name)).cloned(),
        );
        Some(Rc::new(fields))
    }

    /// Lists the columns that a function in `FROM` gives.
    fn fields_of_call(&self, item: &Node, call: &Node) -> ResultColumns {
        let name = call.called_function()?;
        let arguments = call.child(Kind::ARG_LIST)?.children_of(Kind::ARG).len();
        let called = self.world.routines.called(&name, arguments, &self.world.settings);
        let result = self.type_of(call);
        let relation = self.world.types.by_id.get(&result.id)?.relation;
        let mut fields = match (called.as_slice(), relation) {
            ([only], _) if only.outputs.len() > 1 => only.outputs.clone(),
            (_, Some(relation)) => self.fields_of(relation)?.to_vec(),
            _ if matches!(self.world.types.category(&result)?, 'P' | 'C') => return None,
            _ if called.iter().any(|one| {
                one.outputs.iter().any(|output| !output.name.is_empty())
                    && one.schema != "pg_catalog"
            }) =>
            {
                return None;
            }
            ([only], _) if only.outputs.len() == 1 => only.outputs.clone(),
            _ => vec![Field {
                name: item
                    .exposed_name()
                    .filter(|_| item.has(Kind::FROM_ALIAS))
                    .unwrap_or(name.name),
                data_type: result,
            }],
        };
        let number = Field { name: "ordinality".into(), data_type: DataType::of(super::oid::INT8) };
        fields.extend(item.has(Kind::WITH_ORDINALITY).then_some(number));
        Some(Rc::new(fields))
    }

    /// Lists the columns of the table or `WITH` query that `item` names.
    pub(super) fn fields_named(&self, item: &Node) -> ResultColumns {
        match self.with_query(item) {
            Some(cte) if cte.has(Kind::SEARCH_CLAUSE) || cte.has(Kind::CYCLE_CLAUSE) => None,
            Some(cte) => {
                let query = cte
                    .children()
                    .find(|child| child.is_query() || child.written_table().is_some())?;
                // A recursive query's first half decides its columns.
                let is_recursive =
                    cte.parent()?.has(Kind::RECURSIVE_KW) && query.kind() == Kind::COMPOUND_SELECT;
                let query = if is_recursive { query.first_child()? } else { query };
                renamed(self.result_columns(&query), cte.child(Kind::COLUMN_LIST))
            }
            None => self.fields_of(self.world.relation(&item.path()?)?),
        }
    }

    /// Finds the `WITH` query that `item` names, if it names one.
    pub(super) fn with_query(&self, item: &Node) -> Option<Node> {
        let is_written =
            item.parent().is_some_and(|parent| parent.written_table().as_ref() == Some(item));
        let name = item.path().filter(|name| name.schema.is_none() && !is_written)?.name;
        // The tree hangs the WITH of a UNION on its first branch.
        let clause_of = |query: Node| {
            let first =
                |own: &Node| own.first_child().filter(|_| own.kind() == Kind::COMPOUND_SELECT);
            std::iter::successors(Some(query), first).last()?.child(Kind::WITH_CLAUSE)
        };
        item.ancestors().filter_map(clause_of).find_map(|clause| {
            let is_before = |cte: &Node| {
                clause.has(Kind::RECURSIVE_KW)
                    || cte.text_range().end() <= item.text_range().start()
            };
            let ctes = clause.children_of(Kind::WITH_TABLE);
            self.world.meter.charge_work(5 * ctes.len());
            ctes.into_iter()
                .filter(is_before)
                .find(|cte| cte.first_child().is_some_and(|own| own.plain_name() == name))
        })
    }

    pub(super) fn fields_of(&self, table: Id) -> ResultColumns {
        let table = self.world.table(table);
        self.world.meter.charge_work(table.columns.len());
        let fields = table
            .columns
            .values()
            .map(|column| Field { name: column.name.clone(), data_type: column.data_type.clone() });
        (table.lists_columns() && !table.shares_parent_definition)
            .then(|| Rc::new(fields.collect()))
    }
}
