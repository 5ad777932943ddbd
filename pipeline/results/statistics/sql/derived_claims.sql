-- Where a claim tests an effect of a mix or a threshold, this replaces the view of claims.sql. Those quantities also have a
-- value in each repetition.

CREATE VIEW _claim_values AS
WITH lines AS (
    SELECT line, metric, 'threshold of ' || factor AS derived, unnest(along) AS cell, slack_low, slack_high,
        coalesce(problem, steep_note) AS remark
    FROM _thresholds SEMI JOIN (FROM _terms WHERE derived LIKE 'threshold%') USING (metric)
)
SELECT run_id, metric, '' AS derived, value, 0e0 AS slack_low, 0e0 AS slack_high, NULL::VARCHAR AS remark FROM _values
UNION ALL
SELECT r.run_id, s.metric, s.effect, s.x - s.y, 0, 0, NULL FROM _seat_pairs s JOIN _repetitions r USING (cell, seed)
UNION ALL
SELECT r.run_id, l.metric, l.derived, v.value, l.slack_low, l.slack_high, l.remark
FROM lines l JOIN _repetitions r USING (cell) LEFT JOIN _crossing_values v USING (line, metric, seed);
