//! Works out the type that a bare string gets from the place where it stands.

use super::Analyser;
use crate::{
    analysis::forecast::world::{DataType, Id},
    sql::{Kind, Node, Tree},
};

impl Analyser<'_> {
    /// Gives `None` if the string's place does not decide its type, or is one that we do not
    /// follow.
    pub fn type_wanted_of(&self, literal: &Node) -> Option<DataType> {
        use Kind::*;
        let mut inner = literal.clone();
        let mut is_element = false;
        for outer in literal.ancestors().skip(1) {
            self.world.meter.charge_work(super::NODE_STEPS);
            let wanted = match outer.kind() {
                CAST_EXPR => Some(self.type_of(&outer)),
                BIN_EXPR
                    if [EQ, NEQ, NEQB, L_ANGLE, R_ANGLE, LTEQ, GTEQ, IN_KW, NOT_IN]
                        .iter()
                        .any(|kind| outer.has(*kind)) =>
                {
                    let other = outer.expressions().into_iter().find(|side| *side != inner)?;
                    let is_row = inner.kind() == TUPLE_EXPR && other.kind() == TUPLE_EXPR;
                    Some(self.type_of(&other)).filter(|_| !is_row)
                }
                SET_SINGLE_COLUMN => {
                    let target =
                        outer.child(COLUMN_TARGET).filter(|own| own.children().count() == 1)?;
                    self.column_type(
                        self.written_around(&outer)?,
                        &target.first_child()?.plain_name(),
                    )
                }
                ROW => self.type_in_row(&outer, inner.place_among_siblings()),
                TARGET
                    if outer
                        .parent()?
                        .children()
                        .all(|own| own.expression().is_some_and(|value| !value.has(STAR))) =>
                {
                    self.type_in_row(&outer, outer.place_among_siblings())
                }
                DEFAULT_CONSTRAINT => {
                    self.world.types.written(&outer.parent()?.type_name()?, &self.world.settings)
                }
                SET_DEFAULT => self
                    .column_type(self.own?, &outer.parent()?.child(COLUMN_NAME_REF)?.plain_name()),
                ARRAY_EXPR | PAREN_EXPR | TUPLE_EXPR | SET_EXPR => {
                    is_element |= outer.kind() == ARRAY_EXPR;
                    inner = outer;
                    continue;
                }
                _ => None,
            };
            let wanted = wanted.filter(DataType::is_known)?;
            return Some(DataType { is_array: wanted.is_array && !is_element, ..wanted });
        }
        None
    }

    /// Finds the type of the column that an `INSERT` fills from that place in its rows.
    fn type_in_row(&self, row: &Node, place: usize) -> Option<DataType> {
        let insert = row
            .ancestors()
            .find(Tree::is_query)?
            .parent()
            .filter(|outer| outer.kind() == Kind::INSERT)?;
        let id = self.written_around(&insert)?;
        self.world.meter.charge_work(2 * place);
        match insert.child(Kind::COLUMN_TARGET_LIST) {
            Some(list) => {
                let target =
                    list.children().nth(place).filter(|own| own.children().count() == 1)?;
                self.column_type(id, &target.first_child()?.plain_name())
            }
            None => Some(self.world.table(id).columns.values().nth(place)?.data_type.clone()),
        }
    }

    /// Finds the table that the statement around `node` writes to.
    pub(super) fn written_around(&self, node: &Node) -> Option<Id> {
        self.world.relation(&node.ancestors().find_map(|outer| outer.written_table())?.path()?)
    }

    fn column_type(&self, table: Id, name: &str) -> Option<DataType> {
        Some(self.world.table(table).column(name)?.data_type.clone())
    }
}
