GRANT USAGE ON SCHEMA "Shop" TO PUBLIC;
GRANT CREATE ON SCHEMA "Shop" TO :"login";
-- provoke
GRANT CREATE ON SCHEMA "Shop", public TO PUBLIC;
GRANT CREATE ON DATABASE public_create_grant TO PUBLIC;
-- expect warning "Shop"
-- expect warning public
-- expect warning public_create_grant
