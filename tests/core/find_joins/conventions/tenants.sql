CREATE SCHEMA east; CREATE SCHEMA west;
CREATE TABLE tenants (id int PRIMARY KEY);
CREATE TABLE projects (tenant_id int REFERENCES tenants, id int, PRIMARY KEY (tenant_id, id));
CREATE TABLE tasks (tenant_id int REFERENCES tenants, id int, project_id int, PRIMARY KEY (tenant_id, id),
                    FOREIGN KEY (project_id, tenant_id) REFERENCES projects (id, tenant_id));
CREATE TABLE east.depots (id int PRIMARY KEY, tenant_id int REFERENCES tenants);
CREATE TABLE west.depots (id int PRIMARY KEY);
CREATE TABLE east.vans (id int PRIMARY KEY, depot_id int REFERENCES east.depots);
CREATE TABLE west.vans (id int PRIMARY KEY, depot_id int REFERENCES west.depots);
CREATE TABLE audits (id int PRIMARY KEY, depot_id int);
