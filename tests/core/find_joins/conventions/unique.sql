CREATE TABLE users (id bigint PRIMARY KEY, email text UNIQUE, phone text);
CREATE TABLE friendships (user_1_id bigint REFERENCES users, user_2_id bigint REFERENCES users);
CREATE TABLE bounces (id bigint PRIMARY KEY, user_email text REFERENCES users (email));
CREATE TABLE subscriptions (id bigint PRIMARY KEY, external_id text UNIQUE, user_id bigint REFERENCES users);
CREATE TABLE events (id bigint PRIMARY KEY, external_subscription_id text REFERENCES subscriptions (external_id));
-- The address beside a key is a copy, and a phone number is not unique.
CREATE TABLE orders (id bigint PRIMARY KEY, user_id bigint REFERENCES users, user_email text);
CREATE TABLE calls (id bigint PRIMARY KEY, user_phone text);
