-- Without early stopping there is one look, at all repetitions.

-- The look at which results are reported: how many seeds it covers, and its two-sided error rates.
CREATE VIEW _look AS
SELECT n AS upto, alpha, z, claim_alpha, claim_z, nominal, overall, NULL::VARCHAR AS look_note FROM _looks;

CREATE MACRO _over_looks(p, nominal, overall) AS p;

-- The planned looks of a study with early stopping.
CREATE VIEW looks AS SELECT look, n, z, alpha, true AS reached, true AS reported FROM _looks WHERE false;
