CREATE TABLE auth_user (id serial PRIMARY KEY, username varchar(150) UNIQUE);
CREATE TABLE auth_group (id serial PRIMARY KEY, name varchar(150) UNIQUE);
CREATE TABLE auth_user_groups (id serial PRIMARY KEY, user_id int REFERENCES auth_user, group_id int REFERENCES auth_group);
CREATE TABLE django_content_type (id serial PRIMARY KEY, model text);
CREATE TABLE django_admin_log (id serial PRIMARY KEY, content_type_id int REFERENCES django_content_type, object_id text, type_id int,
                               user_id int REFERENCES auth_user);
CREATE TABLE blog_post (id serial PRIMARY KEY, author_id int REFERENCES auth_user);
CREATE TABLE blog_comment (id serial PRIMARY KEY, post_id int REFERENCES blog_post);
CREATE TABLE forum_post (id serial PRIMARY KEY, title text);
CREATE TABLE forum_vote (id serial PRIMARY KEY, post_id int REFERENCES forum_post, from_user_id int REFERENCES auth_user);
-- Either kind of post could be meant.
CREATE TABLE stats_visit (id serial PRIMARY KEY, post_id int);
