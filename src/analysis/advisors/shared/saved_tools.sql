-- The functions that are meant to be saved tools. The listing of tools reads the same fragment, so
-- the two agree on what is left out.
{saved_functions}
