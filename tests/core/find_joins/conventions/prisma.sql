CREATE TABLE "User" (id text PRIMARY KEY, name text, image text, "billingAddress" text);
CREATE TABLE "Image" (id text PRIMARY KEY, url text);
CREATE TABLE "Address" (id text PRIMARY KEY, "userId" text REFERENCES "User");
CREATE TABLE "Account" (id text PRIMARY KEY, "userId" text REFERENCES "User", "providerAccountId" text);
CREATE TABLE "BlogPost" (id uuid PRIMARY KEY, "authorId" text REFERENCES "User", "coverImageId" text REFERENCES "Image");
CREATE TABLE "Comment" (id uuid PRIMARY KEY, "blogPostID" uuid REFERENCES "BlogPost", "parentCommentId" uuid REFERENCES "Comment");
