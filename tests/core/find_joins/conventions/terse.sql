CREATE TABLE dept (deptno int PRIMARY KEY, name text, last_update timestamp);
CREATE TABLE teacher (tid int PRIMARY KEY, deptno int REFERENCES dept, name text, last_update timestamp);
CREATE TABLE lesson (lessonid int PRIMARY KEY, tid int REFERENCES teacher);
CREATE TABLE prerequisite (earlierlessonid int REFERENCES lesson, laterlessonid int REFERENCES lesson);
CREATE TABLE lesson_booking (booking_id int PRIMARY KEY, lessonid int REFERENCES lesson);
CREATE TABLE harbour (harbour_code text PRIMARY KEY, harbour_name text);
CREATE TABLE excursion (booking_id int REFERENCES lesson_booking, from_harbour text REFERENCES harbour, to_harbour text REFERENCES harbour);
CREATE TABLE book (isbn text PRIMARY KEY, code text);
CREATE TABLE loan (isbn text REFERENCES book, code text, tid int REFERENCES teacher);
-- Each has an identifier of its own, and they are spelt alike.
CREATE TABLE course (cid int PRIMARY KEY);
CREATE TABLE canteen (cid int PRIMARY KEY);
