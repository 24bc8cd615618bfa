-- Whether a write to {relation} could meet further policies if it also read the rows. It cannot if each policy
-- covers all commands alike.
(pg_catalog.row_security_active({relation})
 AND EXISTS (SELECT FROM pg_catalog.pg_policy
             WHERE polrelid = {relation}
               AND (polcmd <> '*' OR polqual IS NULL
                    OR pg_catalog.pg_get_expr(polwithcheck, polrelid) <> pg_catalog.pg_get_expr(polqual, polrelid))))
