//! Several random changes at once, to a schema with deep dependencies and rows.

use fastrand::Rng;
use serde_json::json;

use super::{SEEM_LARGE, migrate, migration, script};
use crate::support::{Database, on_direct_servers, run_file, stable_dump};

const TABLES: usize = 4;
/// A value of 1, 2 or 3 can be held by each of these, and reads the same as text.
const TYPES: [&str; 6] = ["int", "bigint", "numeric", "text", "varchar(9)", "level"];

/// Each field is a choice that some part of the schema follows.
#[derive(Clone)]
struct Design {
    labels: Vec<u8>,
    key_type: usize,
    /// Each table has some of the columns c0 to c5, each with a type and with switches.
    columns: Vec<Vec<Option<(usize, u8)>>>,
    /// Each view reads a column of a table or of an earlier view, and has switches.
    views: Vec<Option<(usize, usize, u8)>>,
    switches: Vec<u8>,
}

impl Design {
    fn new(random: &mut Rng) -> Self {
        let column = |random: &mut Rng| {
            (random.u8(..4) > 0).then(|| (random.usize(..TYPES.len()), random.u8(..)))
        };
        Self {
            labels: vec![1, 2, 3],
            key_type: 0,
            columns: (0..TABLES).map(|_| (0..6).map(|_| column(random)).collect()).collect(),
            views: (0..7)
                .map(|_| Some((random.usize(..99), random.usize(..6), random.u8(..))))
                .collect(),
            switches: (0..TABLES).map(|_| random.u8(..)).collect(),
        }
    }

    fn change(&mut self, random: &mut Rng) {
        let (table, place, bit) = (random.usize(..TABLES), random.usize(..6), 1 << random.u8(..8));
        match (random.u8(..10), &mut self.columns[table][place]) {
            (0, _) => random.shuffle(&mut self.labels),
            (1, _) => self.key_type = random.usize(..4),
            (2, _) => self.switches[table] ^= bit,
            (3, _) => {
                self.views[place] =
                    random.bool().then(|| (random.usize(..99), random.usize(..6), random.u8(..)))
            }
            (4, _) => self.views[place].iter_mut().for_each(|view| view.2 ^= bit),
            (5, column @ Some(_)) => *column = None,
            (6, Some((_, switches))) => *switches ^= bit,
            (_, Some((kind, _))) => *kind = random.usize(..TYPES.len()),
            (_, column) => *column = Some((random.usize(..TYPES.len()), random.u8(..) | 1)),
        }
    }

    fn sql(&self, role: &str) -> String {
        let labels: Vec<String> = self.labels.iter().map(|label| format!("'{label}'")).collect();
        let mut sql = format!(
            "CREATE TYPE level AS ENUM ({});
             CREATE FUNCTION is_fine(level) RETURNS bool IMMUTABLE LANGUAGE sql AS 'SELECT true';
             CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END';",
            labels.join(", ")
        );
        let key = TYPES[self.key_type];
        let mut sources = Vec::new();
        for (t, (columns, switches)) in self.columns.iter().zip(&self.switches).enumerate() {
            let partitioning = if t == 0 { "PARTITION BY LIST (part)" } else { "" };
            sql += &format!(
                "CREATE TABLE t{t} (part int DEFAULT 1, id {key}, up {key}, PRIMARY KEY (part, id)) {partitioning};"
            );
            if t == 0 {
                sql += "CREATE TABLE one PARTITION OF t0 FOR VALUES IN (1); CREATE TABLE rest PARTITION OF t0 DEFAULT;";
            }
            for (c, (kind, switches)) in
                columns.iter().enumerate().filter_map(|(c, own)| Some((c, (*own)?)))
            {
                let test = if TYPES[kind] == "level" {
                    format!("is_fine(c{c})")
                } else {
                    format!("c{c} <> '9'")
                };
                sql += &format!("ALTER TABLE t{t} ADD c{c} {};", TYPES[kind]);
                sql += &chosen(
                    switches,
                    &[
                        format!("ALTER TABLE t{t} ALTER c{c} SET DEFAULT '2'"),
                        if switches & 1 == 1 {
                            format!("ALTER TABLE t{t} ALTER c{c} SET NOT NULL")
                        } else {
                            String::new()
                        },
                        format!("ALTER TABLE t{t} ADD CONSTRAINT t{t}_c{c}_check CHECK ({test})"),
                        format!("CREATE INDEX ON t{t} (c{c}) WHERE {test}"),
                        format!("CREATE POLICY on_c{c} ON t{t} TO {role} USING ({test})"),
                        format!(
                            "GRANT UPDATE (c{c}) ON t{t} TO {role}; COMMENT ON COLUMN t{t}.c{c} IS 'x'"
                        ),
                        format!(
                            "CREATE TRIGGER on_c{c} BEFORE UPDATE OF c{c} ON t{t} FOR EACH ROW EXECUTE FUNCTION pass()"
                        ),
                        format!("ALTER TABLE t{t} ADD UNIQUE (part, id, c{c})"),
                    ],
                );
            }
            sql += &chosen(
                *switches,
                &[
                    format!("GRANT SELECT ON t{t} TO {role}"),
                    format!("ALTER TABLE t{t} ENABLE ROW LEVEL SECURITY"),
                ],
            );
            sources.push(format!("t{t}"));
        }
        sql += "GRANT SELECT ON t0, t1, t2, t3 TO PUBLIC;";
        for (t, switches) in self.switches.iter().enumerate() {
            sql += &chosen(
                switches >> 2,
                &[format!(
                    "ALTER TABLE t{t} ADD FOREIGN KEY (part, up) REFERENCES t{}",
                    (t + 1) % TABLES
                )],
            );
        }
        for (v, &(source, c, switches)) in
            self.views.iter().enumerate().filter_map(|(v, own)| Some((v, own.as_ref()?)))
        {
            // Later sources are likelier, which makes the dependencies deep.
            let source = sources.len() - 1 - (source % sources.len()) * (source % 3) / 2;
            let value = match self.columns.get(source) {
                Some(columns) => columns[c].map_or("up".into(), |_| format!("c{c}")),
                None => "value".into(),
            };
            let kind = if switches & 0x81 == 0x81 { "MATERIALIZED VIEW" } else { "VIEW" };
            sql += &format!(
                "CREATE {kind} v{v} AS SELECT id, {value} AS value FROM {} s;",
                sources[source]
            );
            sql += &chosen(
                switches >> 1,
                &[
                    format!("GRANT SELECT ON v{v} TO {role}"),
                    format!("COMMENT ON {kind} v{v} IS 'y'"),
                    format!("ALTER {kind} v{v} OWNER TO {role}"),
                ],
            );
            sources.push(match switches & 0x30 {
                0 => {
                    sql += &format!("CREATE FUNCTION f{v}() RETURNS SETOF v{v} BEGIN ATOMIC SELECT * FROM v{v}; END;");
                    format!("f{v}()")
                }
                _ => format!("v{v}"),
            });
            sql += &format!("GRANT SELECT ON v{v} TO PUBLIC;");
        }
        sql
    }

    /// Gives the rows of the columns that `other` has too.
    async fn rows(&self, other: &Self, db: &Database) -> Vec<String> {
        let mut rows = Vec::new();
        for (t, (own, others)) in self.columns.iter().zip(&other.columns).enumerate() {
            let shared: String = (0..6)
                .filter(|c| own[*c].is_some() && others[*c].is_some())
                .map(|c| format!(", c{c}"))
                .collect();
            rows.extend(
                db.column(&format!(
                    "SELECT concat_ws('|', {t}, id, up{shared}) FROM t{t} ORDER BY 1"
                ))
                .await,
            );
        }
        rows
    }

    fn filling(&self) -> String {
        let inserts = self.columns.iter().enumerate().flat_map(|(t, own)| {
            (1..=3).map(move |n| {
                let values: String = own
                    .iter()
                    .enumerate()
                    .filter(|(_, it)| it.is_some())
                    .map(|(c, _)| format!(", '{}'", (n + c) % 3 + 1))
                    .collect();
                format!("INSERT INTO t{t} VALUES (1, '{n}', '{}'{values});", n % 3 + 1)
            })
        });
        format!("SET session_replication_role = replica; {}", inserts.collect::<String>())
    }
}

/// Joins the statements whose bits are set.
fn chosen(switches: u8, statements: &[String]) -> String {
    statements
        .iter()
        .enumerate()
        .filter(|(bit, _)| switches >> bit & 1 == 1)
        .map(|(_, sql)| format!("{sql};"))
        .collect()
}

#[test]
fn random_changes_reach_the_same_dump_and_keep_the_rows() {
    let rounds = std::env::var("MIGRATION_ROUNDS").map_or(5, |text| text.parse().unwrap());
    on_direct_servers(async |db| {
        let role = db.role("clerk", "").await;
        for seed in 0..rounds {
            let mut random = Rng::with_seed(seed);
            let before = Design::new(&mut random);
            let mut after = before.clone();
            (0..random.usize(2..12)).for_each(|_| after.change(&mut random));
            let (live, staging) = (db.copy().await, db.copy().await);
            live.execute(&(before.sql(&role) + &before.filling())).await;
            staging.execute(&after.sql(&role)).await;
            if seed % 2 == 1 {
                live.execute(SEEM_LARGE).await;
            }
            let (all, kept) = (before.rows(&before, &live).await, before.rows(&after, &live).await);

            let careful = migration(&live, &staging, json!({})).await;
            run_file(&live, script(&careful))
                .unwrap_or_else(|error| panic!("seed {seed}: {error}\n{}", script(&careful)));
            assert_eq!(before.rows(&before, &live).await, all, "seed {seed}: {}", script(&careful));

            let wanted = stable_dump(&staging, &["-s"]).await;
            migrate(&live, &staging, &wanted, json!({}))
                .await
                .unwrap_or_else(|fault| panic!("seed {seed}: {fault}"));
            assert_eq!(before.rows(&after, &live).await, kept, "seed {seed}");
            futures::join!(live.remove(), staging.remove());
        }
    });
}
