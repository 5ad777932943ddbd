-- With early stopping, results are repeated confidence intervals at the last look that was reached.

-- The planned looks of a study with early stopping.
CREATE VIEW looks AS
WITH waiting AS (
    SELECT min(p.turn) AS turn
    FROM _kept p ANTI JOIN (SELECT run_id FROM runs WHERE status <> 'paused') USING (run_id)
), progress AS (
    SELECT look, n, z, alpha, coalesce(n < waiting.turn, true) AS reached FROM _looks, waiting
)
SELECT *, look = coalesce(max(look) FILTER (reached) OVER (), 0) AS reported FROM progress ORDER BY look;

-- The look at which results are reported: how many seeds it covers, and its two-sided error rates.
CREATE VIEW _look AS
SELECT l.n AS upto, l.alpha, l.z, l.claim_alpha, l.claim_z, l.nominal, l.overall,
    format('Adjusted for early stopping: look {}, the first {} repetitions.', l.look, l.n) AS look_note
FROM _looks l JOIN looks USING (look) WHERE reported
UNION ALL BY NAME
SELECT min(n) AS upto, format('No interval before the first look, at {} repetitions.', min(n)) AS look_note
FROM looks HAVING NOT bool_or(reached);

CREATE MACRO _interpolate(x, xs, ys, i) AS
    exp(ln(ys[i]) + ln(x / xs[i]) / ln(xs[i + 1] / xs[i]) * ln(ys[i + 1] / ys[i]));

-- The repeated p-value: the smallest overall error rate at which this look would reject.
-- At the overall rate overall[i], the look rejects below nominal[i].
CREATE MACRO _over_looks(p, nominal, overall) AS CASE
    WHEN p <= nominal[1] THEN overall[1]
    WHEN p >= nominal[-1] THEN 1
    ELSE _interpolate(p, nominal, overall, len(list_filter(nominal, lambda _bound: _bound <= p))) END;
