//! Lists the checks. Each is one file in `checks/` and one line here.

pub struct Check {
    pub name: &'static str,
    pub category: &'static str,
    pub(super) sql: &'static str,
}

pub const SECURITY: &str = "security";
pub const PERFORMANCE: &str = "performance";

impl Check {
    /// Finds a check by its name, which may be in any case and have spaces or hyphens.
    pub fn named(name: &str) -> Option<&'static Self> {
        let wanted = name.trim().to_lowercase().replace([' ', '-'], "_");
        CHECKS.iter().find(|check| check.name == wanted)
    }
}

macro_rules! check {
    ($category:ident, $name:literal) => {
        Check {
            name: $name,
            category: $category,
            sql: include_str!(concat!("checks/", $name, ".sql")),
        }
    };
}

/// Findings of one level come in this order.
pub const CHECKS: &[Check] = &[
    check!(SECURITY, "security_definer_without_search_path"),
    check!(SECURITY, "policy_without_rls"),
    check!(SECURITY, "api_role_without_rls"),
    check!(SECURITY, "denied_column_exposed"),
    check!(SECURITY, "view_bypasses_rls"),
    check!(SECURITY, "table_bypasses_rls"),
    check!(SECURITY, "materialized_view_bypasses_rls"),
    check!(SECURITY, "rule_bypasses_rls"),
    check!(SECURITY, "public_table_grant"),
    check!(SECURITY, "public_create_grant"),
    check!(SECURITY, "always_true_policy"),
    check!(SECURITY, "multiple_login_superusers"),
    check!(SECURITY, "rls_without_policy"),
    check!(SECURITY, "overlapping_policies"),
    check!(SECURITY, "extension_in_public"),
    check!(SECURITY, "privileged_login"),
    check!(SECURITY, "login_owns_tables"),
    check!(SECURITY, "login_can_write"),
    check!(SECURITY, "login_can_call_dblink"),
    check!(SECURITY, "login_can_write_wal"),
    check!(SECURITY, "scoped_view_reads_plain_setting"),
    check!(SECURITY, "scoped_view_without_tenant_filter"),
    check!(SECURITY, "scoped_view_without_barrier"),
    check!(SECURITY, "scoped_role_table_grant"),
    check!(SECURITY, "scoped_queries_not_confined"),
    check!(SECURITY, "saved_tools_open_to_public"),
    check!(SECURITY, "saved_tool_left_out"),
    check!(SECURITY, "read_only_rule_on_writing_login"),
    // What can stop the whole database comes before what slows a query.
    check!(PERFORMANCE, "transaction_id_wraparound"),
    check!(PERFORMANCE, "sequence_near_limit"),
    check!(PERFORMANCE, "inactive_replication_slot"),
    check!(PERFORMANCE, "connections_near_limit"),
    check!(PERFORMANCE, "old_prepared_transaction"),
    check!(PERFORMANCE, "long_transaction"),
    check!(PERFORMANCE, "replica_lag"),
    check!(PERFORMANCE, "autovacuum_off"),
    check!(PERFORMANCE, "autovacuum_behind"),
    check!(PERFORMANCE, "forced_checkpoints"),
    check!(PERFORMANCE, "invalid_index"),
    check!(PERFORMANCE, "unindexed_foreign_key"),
    check!(PERFORMANCE, "missing_primary_key"),
    check!(PERFORMANCE, "duplicate_index"),
    check!(PERFORMANCE, "not_valid_constraint"),
    check!(PERFORMANCE, "foreign_key_type_mismatch"),
    check!(PERFORMANCE, "policy_calls_function_per_row"),
    check!(PERFORMANCE, "unused_index"),
    check!(PERFORMANCE, "table_bloat"),
    check!(PERFORMANCE, "index_bloat"),
    check!(PERFORMANCE, "stale_statistics"),
    check!(PERFORMANCE, "spilled_sorts"),
    check!(PERFORMANCE, "reg_column"),
    check!(PERFORMANCE, "outdated_extension"),
];
