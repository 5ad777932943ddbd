-- The repetitions that `matchrep exclude` has left out, with their reasons. Those taken back in have `undone_at`.
CREATE VIEW exclusions AS FROM _exclusions;
