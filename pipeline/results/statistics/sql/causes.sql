-- For a folder that searches for the reply behind one run's outcome. searches.py has `_points` and `_search`.

-- Only the two sides of a reply's test are compared.
CREATE VIEW _pairs AS
SELECT row_number() OVER (ORDER BY kept.seq) AS pair,
    a.axis, a.factor, a.level, b.level AS baseline, a.position, a.cell AS level_cell, b.cell AS baseline_cell
FROM _points kept JOIN _points again ON again.seq = kept.seq AND again.purpose = 'resampled'
JOIN _placed a ON a.cell = kept.cell JOIN _placed b ON b.cell = again.cell AND b.axis = a.axis
WHERE kept.purpose = 'kept' AND a.factor = 'condition';

CREATE VIEW _outcome AS
SELECT max(m.value) AS value FROM _stored_metrics m JOIN _search USING (metric)
JOIN _planned USING (run_id) JOIN _points p USING (cell) WHERE p.purpose = 'original';

-- The metric's mean over the continuations that keep all up to the event `seq`. The search chose these points.
CREATE VIEW chances AS
SELECT p.seq, p.agent, e.n, e.mean, e.ci_low, e.ci_high
FROM _estimates e JOIN _search USING (metric) JOIN _points p USING (cell)
WHERE p.purpose IN ('start', 'after') AND e.n > 0 ORDER BY p.seq;

CREATE VIEW _suspected AS
SELECT p.* REPLACE (s.alpha AS alpha, s.z AS z) FROM _paired p JOIN _search s USING (metric);

-- Each reply that was tested on fresh continuations: kept minus drawn again, adjusted over the tests.
CREATE VIEW suspects AS
WITH waiting AS (
    SELECT count(*) AS runs FROM _kept JOIN _points USING (cell)
    ANTI JOIN (FROM _stored_runs WHERE status <> 'paused') USING (run_id) WHERE purpose IN ('kept', 'resampled')
), tested AS (
    -- A difference that never varies gets a sign test.
    SELECT c.* REPLACE (
        least(1, s.tests * coalesce(c.p, if(abs(c.diff) > 1e-13 * c.scale, 2 * 0.5 ^ c.n, 1))) AS p
    )
    FROM _contrasted('_suspected') c, _search s
)
SELECT k.seq, k.agent, t.n, t.diff, t.ci_low, t.ci_high, t.p, t.level_mean AS kept_mean, t.baseline_mean AS resampled_mean,
    t.dropped, 1 - t.alpha AS confidence, t.method,
    CASE WHEN w.runs > 0 THEN 'unfinished'
        WHEN t.p < 0.05 AND (t.ci_low > 0 AND o.value > t.baseline_mean OR t.ci_high < 0 AND o.value < t.baseline_mean)
            THEN 'confirmed'
        ELSE 'not confirmed' END AS verdict
FROM tested t JOIN _points k ON k.cell = t.level_cell, waiting w, _outcome o ORDER BY k.seq;

-- The replies that fresh continuations confirmed to have moved the metric towards the run's outcome.
CREATE VIEW causes AS SELECT * EXCLUDE (verdict) FROM suspects WHERE verdict = 'confirmed';
