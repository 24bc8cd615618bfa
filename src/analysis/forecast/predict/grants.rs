//! Predicts `GRANT`, `REVOKE`, default privileges and changes to roles.

use super::{Done, Predictor};
use crate::{
    analysis::forecast::{
        Lock,
        meter::bytes,
        stop::{Required, Stop},
        world::{Class, Id, ObjectKey, Property, TableKind, is_new},
    },
    sql::{Kind, Node, Tree, quote_if_needed},
};

const TABLE_RIGHTS: [&str; 8] =
    ["SELECT", "INSERT", "UPDATE", "REFERENCES", "DELETE", "TRUNCATE", "TRIGGER", "MAINTAIN"];
/// This many of a table's rights, from the start of the list, can also be granted on a column.
const COLUMN_RIGHT_COUNT: usize = 4;
const POWERS: [&str; 4] = ["superuser", "bypassrls", "createrole", "replication"];

impl Predictor {
    pub(super) fn grant(&mut self, node: &Node) -> Done {
        let is_revoked = node.kind() == Kind::REVOKE;
        let roles = self.roles_in(&node.required(Kind::ROLE_REF_LIST)?);
        let Some(objects) =
            node.child(Kind::ON_PRIVILEGE_OBJECTS_CLAUSE).and_then(|clause| clause.first_child())
        else {
            self.warn_of_change(match is_revoked {
                true => "Clients that rely on the old rights may fail.",
                false => "The role gains every right of those that it joins.",
            });
            return Ok(());
        };
        let keys = self.granted_objects(&objects)?;
        let is_of_schema = objects.has(Kind::ALL_KW);
        if is_revoked && (keys.is_empty() || is_of_schema || !keys.iter().all(|key| is_new(key.id)))
        {
            self.warn("Clients that rely on the old rights may fail.");
        } else if is_of_schema && roles.contains(&None) {
            self.warn_of_change("PUBLIC, which is every role, gains those rights on all such objects of the schema.");
        }
        let is_passed_on = node.has(Kind::GRANT_WITH_CLAUSE);
        for key in keys {
            for (key, right) in self.rights_on(key, node)? {
                for role in &roles {
                    let which = Property::Grant((role.clone(), right.clone()));
                    let old = self.world.property(key, &which).map(String::from);
                    let value = match is_revoked {
                        true if node.has(Kind::GRANT_OPTION_FOR) => old.map(|_| String::new()),
                        true => None,
                        false if is_passed_on => Some(" WITH GRANT OPTION".into()),
                        false => old.or(Some(String::new())),
                    };
                    self.set_property(key, which, value);
                }
                if self.world.meter.is_exhausted() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    /// Finds the objects that a grant is on. For `ALL ... IN SCHEMA`, only those whose grants were
    /// read are found.
    fn granted_objects(&mut self, objects: &Node) -> Result<Vec<ObjectKey>, Stop> {
        use Kind::*;
        let mut keys = Vec::new();
        for named in objects.descendants() {
            match named.kind() {
                RELATION_NAME_REF | SEQUENCE_REF => {
                    let table = self.table(&named)?;
                    if self.world.version >= 18 {
                        self.lock(table, Lock::AccessShare);
                    }
                    keys.push(ObjectKey::relation(table));
                }
                FUNCTION_SIG | PROCEDURE_SIG | ROUTINE_SIG => {
                    keys.push(ObjectKey::of(Class::Routine, self.routine(&named)?))
                }
                TYPE_NAME_REF | DOMAIN_REF => {
                    keys.push(ObjectKey::of(Class::Type, self.named_type(&named)?))
                }
                SCHEMA_REF if objects.has(ALL_KW) => {
                    keys.extend(self.all_in_schema(objects.kind(), &self.schema_named(&named)?.0))
                }
                SCHEMA_REF => keys.push(ObjectKey::of(Class::Schema, self.schema_named(&named)?.1)),
                _ => {}
            }
        }
        Ok(keys)
    }

    fn all_in_schema(&self, kind: Kind, schema: &str) -> Vec<ObjectKey> {
        let is_sequence = |id: &Id| self.world.table(*id).kind == TableKind::Sequence;
        let is_procedure =
            |id: &Id| self.world.routines.by_id.get(id).is_some_and(|own| own.is_procedure());
        let mut keys: Vec<ObjectKey> = match kind {
            Kind::PRIVILEGE_ALL_TABLES_IN_SCHEMA | Kind::PRIVILEGE_ALL_SEQUENCES_IN_SCHEMA => {
                let is_wanted =
                    |id: &Id| is_sequence(id) == (kind == Kind::PRIVILEGE_ALL_SEQUENCES_IN_SCHEMA);
                self.world
                    .relations
                    .values_in(schema)
                    .copied()
                    .filter(is_wanted)
                    .map(ObjectKey::relation)
                    .collect()
            }
            _ => {
                let is_wanted = |id: &Id| {
                    kind == Kind::PRIVILEGE_ALL_ROUTINES_IN_SCHEMA
                        || is_procedure(id) == (kind == Kind::PRIVILEGE_ALL_PROCEDURES_IN_SCHEMA)
                };
                let all = self.world.routines.names.values_in(schema).flatten().copied();
                all.filter(is_wanted).map(|id| ObjectKey::of(Class::Routine, id)).collect()
            }
        };
        self.world.meter.charge_work(keys.len());
        keys.retain(|key| self.world.properties.contains_key(key));
        keys.sort();
        keys
    }

    /// Lists each right that `statement` names, with the object or the column that it is on.
    fn rights_on(
        &self,
        key: ObjectKey,
        statement: &Node,
    ) -> Result<Vec<(ObjectKey, String)>, Stop> {
        let kind = match key.class {
            Class::Relation if self.world.table(key.id).kind == TableKind::Sequence => 'S',
            Class::Relation => 'r',
            Class::Routine => 'f',
            Class::Schema => 'n',
            _ => 'T',
        };
        let mut found = Vec::new();
        for (right, columns) in self.rights_in(statement, kind) {
            let positions = columns.map_or(Ok(vec![0]), |names| self.columns(key.id, &names))?;
            found.extend(positions.into_iter().map(|position| (key.at(position), right.clone())));
        }
        Ok(found)
    }

    /// Lists the rights that `statement` names, with the columns that each is limited to. `ALL` is
    /// spelled out for that kind of object.
    fn rights_in(&self, statement: &Node, kind: char) -> Vec<(String, Option<Vec<String>>)> {
        let listed = statement
            .children_of(Kind::REVOKE_COMMAND_LIST)
            .into_iter()
            .flat_map(|list| list.children());
        let spelled_out = |item: Node| {
            let columns = item
                .child(Kind::COLUMN_REF_LIST)
                .map(|list| list.plain_names(Kind::COLUMN_NAME_REF));
            let word =
                item.first_token().map(|word| word.text().to_uppercase()).unwrap_or_default();
            let all: &[&str] = match kind {
                _ if word != "ALL" => return vec![(word, columns)],
                'r' if columns.is_some() => {
                    TABLE_RIGHTS.get(..COLUMN_RIGHT_COUNT).unwrap_or_default()
                }
                'r' => TABLE_RIGHTS
                    .get(..TABLE_RIGHTS.len() - usize::from(self.world.version < 17))
                    .unwrap_or_default(),
                'S' => &["USAGE", "SELECT", "UPDATE"],
                'f' => &["EXECUTE"],
                'n' => &["USAGE", "CREATE"],
                _ => &["USAGE"],
            };
            all.iter().map(|right| ((*right).to_owned(), columns.clone())).collect()
        };
        listed.chain(statement.child(Kind::ALL_PRIVILEGES)).flat_map(spelled_out).collect()
    }

    pub(super) fn alter_default_privileges(&mut self, node: &Node) -> Done {
        use Kind::*;
        let action = node.last_child().ok_or_else(Stop::unmodelled)?;
        let kinds = [
            (PRIVILEGE_TARGET_TABLES, 'r'),
            (PRIVILEGE_TARGET_SEQUENCES, 'S'),
            (PRIVILEGE_TARGET_FUNCTIONS, 'f'),
            (PRIVILEGE_TARGET_ROUTINES, 'f'),
            (PRIVILEGE_TARGET_TYPES, 'T'),
            (PRIVILEGE_TARGET_SCHEMAS, 'n'),
        ];
        let Some((_, kind)) = kinds.into_iter().find(|(target, _)| action.has(*target)) else {
            return Ok(());
        };
        let makers = node.child(FOR_ROLES).map(|list| self.roles_in(&list));
        let makers = makers.unwrap_or_else(|| vec![Some(self.world.settings.role.clone())]);
        let schemas = node
            .descendants_of(SCHEMA_REF)
            .iter()
            .map(|named| Ok(Some(self.schema_named(named)?.0)))
            .collect::<Result<Vec<_>, Stop>>()?;
        let (roles, rights) =
            (self.roles_in(&action.required(ROLE_REF_LIST)?), self.rights_in(&action, kind));
        let is_granted = action.kind() == GRANT_DEFAULT_PRIVILEGES;
        if is_granted && roles.contains(&None) {
            self.warn_of_change("PUBLIC, which is every role, gets those rights on each such object that is made from here on.");
        } else if !is_granted {
            self.warn("Objects that are made from here on lack those rights.");
        }
        let schemas = if schemas.is_empty() { vec![None] } else { schemas };
        for scope in makers.iter().flatten().flat_map(|maker| {
            schemas.iter().map(move |schema| (maker.clone(), schema.clone(), kind))
        }) {
            self.world.meter.charge_memory(bytes::ENTRY * (1 + roles.len() * rights.len()));
            if self.world.meter.is_exhausted() || action.has(GRANT_OPTION_FOR) {
                break;
            }
            let mut all = self.world.default_grants_in(&scope);
            for privilege in roles
                .iter()
                .flat_map(|role| rights.iter().map(|(right, _)| (role.clone(), right.clone())))
            {
                if is_granted {
                    all.insert(privilege)
                } else {
                    all.remove(&privilege)
                };
            }
            self.world.default_grants.insert(scope, all);
        }
        Ok(())
    }

    pub(super) fn create_role(&mut self, node: &Node) -> Done {
        let name = node.required(Kind::ROLE)?.plain_name();
        if self.may_create(
            node,
            self.world.roles.contains(&name),
            &format!("Role {}", quote_if_needed(&name)),
        ) {
            self.world.roles.insert(name);
        }
        let options = node
            .descendants_of(Kind::ROLE_OPTION_GENERIC)
            .into_iter()
            .map(|option| option.sql().to_lowercase());
        for power in options.filter(|option| POWERS.contains(&option.as_str())) {
            self.warn_of_change(format!(
                "The new role has {}, which goes past grants.",
                power.to_uppercase()
            ));
        }
        Ok(())
    }

    pub(super) fn change_role(&mut self, node: &Node) -> Done {
        self.warn("Clients that rely on the role's old rights or settings may fail.");
        if !matches!(node.kind(), Kind::ALTER_ROLE | Kind::ALTER_USER | Kind::ALTER_GROUP) {
            let dropped = node.plain_names(Kind::ROLE_NAME_REF);
            self.world.roles.retain(|name| !dropped.contains(name));
        }
        self.world.roles.extend(node.plain_names(Kind::ROLE));
        Ok(())
    }

    /// Lists the roles that `node` names, with `None` for PUBLIC. A role that does not exist is
    /// reported.
    pub(super) fn roles_in(&mut self, node: &Node) -> Vec<Option<String>> {
        let role =
            |named: Node| match named.child(Kind::ROLE_NAME_REF).map(|name| name.plain_name()) {
                Some(name) if name == "public" => None,
                Some(name)
                    if ["current_user", "current_role", "session_user"]
                        .contains(&name.as_str()) =>
                {
                    Some(self.world.settings.role.clone())
                }
                Some(name) => {
                    if !self.world.roles.contains(&name) {
                        self.record_stop::<()>(Err(Stop::Missing(format!(
                            "role {}",
                            quote_if_needed(&name)
                        ))));
                    }
                    Some(name)
                }
                None => Some(self.world.settings.role.clone()),
            };
        node.descendants_of(Kind::ROLE_REF).into_iter().map(role).collect()
    }
}
