//! Reads a query as Postgres's analyser would: which column each name means, and the type of each
//! value. Whatever cannot be worked out stays unknown, and is never taken for a fault.

mod body;
mod faults;
mod literals;
mod results;
mod sources;
mod uses;
mod values;

use std::{
    cell::{Cell, RefCell},
    collections::HashMap,
    rc::Rc,
};

use squawk_syntax::{
    ast::{self, AstNode},
    column_name::ColumnName,
};

use self::sources::Level;
pub use self::{
    body::Body,
    faults::{Fault, FaultKind},
    uses::Owner,
    values::Purity,
};
use super::world::{DataType, Field, Id, World, oid};
use crate::sql::{Kind, Node, Tree, truncate_name};

/// A view or an expression that nests deeper is not followed, which keeps the stack small.
const MOST_DEPTH: usize = 60;
/// Postgres refuses a wider result.
const MOST_FIELDS: usize = 1_664;
/// Working out one node takes about as long as this many steps.
const NODE_STEPS: usize = 20;

/// The columns of a result. `None` if they are not all known by name.
pub type Shape = Option<Rc<Vec<Field>>>;

pub struct Analyser<'a> {
    world: &'a World,
    /// The table whose columns an index, a check or a policy names without a `FROM`.
    own: Option<Id>,
    /// Those of the function whose body is read.
    variables: &'a [Field],
    depth: Cell<usize>,
    levels: RefCell<HashMap<Node, Rc<Level>>>,
    shapes: RefCell<HashMap<Node, Shape>>,
    types: RefCell<HashMap<Node, DataType>>,
}

impl<'a> Analyser<'a> {
    pub fn new(world: &'a World) -> Self {
        let (levels, shapes, types) = Default::default();
        Self { world, own: None, variables: &[], depth: Cell::new(0), levels, shapes, types }
    }

    pub fn on(world: &'a World, table: Id) -> Self {
        Self { own: Some(table), ..Self::new(world) }
    }

    /// The columns that a query gives.
    pub fn shape(&self, query: &Node) -> Shape {
        let shape = self.remembered(&self.shapes, query, || self.shape_anew(query))?;
        let settled = |field: &Field| match field.data_type.id {
            oid::LITERAL => Field { name: field.name.clone(), data_type: DataType::of(oid::TEXT) },
            _ => field.clone(),
        };
        self.world.meter.work(shape.len());
        Some(Rc::new(shape.iter().map(settled).collect()))
    }

    /// The same, but a bare string keeps no type, since the place that it goes to decides.
    fn open_shape(&self, query: &Node) -> Shape {
        self.remembered(&self.shapes, query, || self.shape_anew(query))
    }

    fn shape_anew(&self, query: &Node) -> Shape {
        match query.kind() {
            Kind::SELECT | Kind::SELECT_INTO => {
                self.targets(query, &query.child(Kind::SELECT_CLAUSE)?)
            }
            Kind::INSERT | Kind::UPDATE | Kind::DELETE | Kind::MERGE => {
                self.targets(query, &query.child(Kind::RETURNING_CLAUSE)?)
            }
            Kind::PAREN_SELECT | Kind::PAREN_EXPR => self.open_shape(&query.query()?),
            Kind::TABLE => self.fields_named(&query.child(Kind::RELATION_NAME)?),
            Kind::COMPOUND_SELECT => {
                let sides = query
                    .children()
                    .filter(|side| side.is_query() || side.kind() == Kind::PAREN_EXPR);
                self.united(sides.map(|side| self.open_shape(&side)).collect::<Option<_>>()?)
            }
            Kind::VALUES => {
                let field = |(number, value): (usize, Node)| Field {
                    name: format!("column{number}"),
                    data_type: self.type_of(&value),
                };
                let rows = query
                    .rows()
                    .into_iter()
                    .map(|row| Rc::new((1..).zip(row).map(field).collect()));
                self.united(rows.collect())
            }
            _ => None,
        }
    }

    /// The first names the columns, and all have a say in their types.
    fn united(&self, all: Vec<Rc<Vec<Field>>>) -> Shape {
        let field = |(place, first): (usize, &Field)| {
            let types = all.iter().map(|one| Some(one.get(place)?.data_type.clone()));
            let types: Vec<DataType> = types.collect::<Option<_>>()?;
            Some(Field { name: first.name.clone(), data_type: self.world.types.common(&types) })
        };
        all.first()?.iter().enumerate().map(field).collect::<Option<_>>().map(Rc::new)
    }

    fn targets(&self, query: &Node, clause: &Node) -> Shape {
        let mut fields = Vec::new();
        for target in clause
            .children_of(Kind::TARGET_LIST)
            .iter()
            .flat_map(|list| list.children_of(Kind::TARGET))
        {
            match target.expression() {
                None => fields.extend(self.level(query).star()?),
                Some(value) if value.kind() == Kind::FIELD_EXPR && value.has(Kind::STAR) => {
                    let alias = value.first_child()?.reference()?.name;
                    fields.extend(self.fields_of_alias(&value, &alias)?.iter().cloned());
                }
                Some(value) => {
                    let name =
                        ColumnName::from_target(ast::Target::cast(target)?)?.0.to_string()?;
                    let name = truncate_name(name);
                    fields.push(Field { name, data_type: self.type_of(&value) });
                }
            }
            if fields.len() > MOST_FIELDS {
                return None;
            }
        }
        Some(Rc::new(fields))
    }

    /// Works something out once. What is asked for while it is being worked out, or from too deep
    /// within something else, is not known.
    fn remembered<T: Default + Clone>(
        &self,
        known: &RefCell<HashMap<Node, T>>,
        node: &Node,
        work: impl FnOnce() -> T,
    ) -> T {
        self.world.meter.work(NODE_STEPS);
        if let Some(found) = known.borrow().get(node) {
            return found.clone();
        } else if self.depth.get() >= MOST_DEPTH || self.world.meter.is_spent() {
            return T::default();
        }
        known.borrow_mut().insert(node.clone(), T::default());
        self.depth.update(|depth| depth + 1);
        let found = work();
        self.depth.update(|depth| depth - 1);
        known.borrow_mut().insert(node.clone(), found.clone());
        found
    }
}

/// `shape`, with the names of a list such as `t (a, b)` in place of its first ones.
pub fn renamed(shape: Shape, list: Option<Node>) -> Shape {
    let Some(list) = list else { return shape };
    let mut fields = shape?.to_vec();
    for (field, name) in fields.iter_mut().zip(list.plain_names(Kind::COLUMN_NAME)) {
        field.name = name;
    }
    Some(Rc::new(fields))
}
