-- Whether {relation} has been dropped since the statement began. The statement's snapshot still has
-- it, but functions see the catalogue as it is now. Ask this last, so that it sees any earlier drop.
(has_any_column_privilege({relation}, 'SELECT') IS NULL)
