-- In a judged folder this replaces the view of claims.sql, so that a test of a judged metric is corrected once it can be.

CREATE VIEW _final_tests AS
WITH terms AS (
    SELECT test AS comparison, t.term, t.cell, t.metric, t.weight, is_ratio, look.claim_alpha AS alpha
    FROM _terms t JOIN _tests USING (test) CROSS JOIN _look look
    WHERE test IN (SELECT test FROM _terms SEMI JOIN _judged USING (metric) WHERE derived = '')
), found AS MATERIALIZED (
    SELECT c.*, is_ratio FROM _corrected('terms') c JOIN _tests ON test = c.comparison
), both_ways AS (
    SELECT * FROM _tested r LEFT JOIN (
        SELECT comparison AS test, is_corrected, judge_note, is_ratio AND centre IS NULL AS no_ratio,
            [if(is_ratio, nullif(exp(x), 'inf'), x) FOR x IN [centre, ci_low, ci_high, t_low, t_high]] AS corrected
        FROM found) USING (test)
)
SELECT * EXCLUDE (no_ratio, corrected) REPLACE (
    if(is_corrected, corrected[1], estimate) AS estimate,
    if(is_corrected, corrected[2], ci_low) AS ci_low, if(is_corrected, corrected[3], ci_high) AS ci_high,
    if(is_corrected, corrected[4], t_low) AS t_low, if(is_corrected, corrected[5], t_high) AS t_high,
    if(is_corrected, 'corrected t', method) AS method, if(is_corrected, true, varies) AS varies,
    if(is_corrected, if(no_ratio, 'No interval: each corrected mean must be above 0.', NULL), no_limits) AS no_limits)
FROM both_ways;
