CREATE TABLE users (id bigserial PRIMARY KEY, name text, email text UNIQUE, stripe_company_id bigint, updated_at timestamp);
CREATE TABLE companies (id bigserial PRIMARY KEY, name text, owner_id bigint REFERENCES users, updated_at timestamp);
CREATE TABLE people (id bigserial PRIMARY KEY, name text, company_id int REFERENCES companies);
CREATE TABLE addresses (id bigserial PRIMARY KEY, person_id bigint REFERENCES people, company_name text);
CREATE TABLE statuses (id bigserial PRIMARY KEY, name text, sort_order int, "order" int);
CREATE TABLE categories (id bigserial PRIMARY KEY, parent_id bigint REFERENCES categories, name text);
CREATE TABLE items (id bigserial PRIMARY KEY, category_id bigint REFERENCES categories, user_id text);
CREATE TABLE orders (id bigserial PRIMARY KEY, status_id bigint REFERENCES statuses, created_by bigint REFERENCES users,
                     billing_address_id bigint REFERENCES addresses, shipping_address_id bigint REFERENCES addresses, items int);
CREATE TABLE order_items (id bigserial PRIMARY KEY, order_id bigint REFERENCES orders, item_id bigint REFERENCES items);
CREATE TABLE refunds (id bigserial PRIMARY KEY, order_item_id bigint REFERENCES order_items, reorder_id bigint, paid int);
CREATE TABLE profiles (user_id bigint PRIMARY KEY REFERENCES users, name text);
CREATE TABLE attachments (id bigserial PRIMARY KEY, owner_id bigint, owner_type text, version text);
CREATE TABLE schema_migrations (version text PRIMARY KEY);
