-- Scores by step. A repetition's value at a step is the mean of its scores there, so agents are never the unit.

-- The scores of an agent or a step, in the repetitions that count.
CREATE VIEW _inner_scores AS
SELECT p.cell, p.seed, p.sample, s.run_id, s.metric, s.agent, s.step, s.value
FROM _stored_scores s JOIN _kept p USING (run_id)
SEMI JOIN _values v ON v.cell = p.cell AND v.seed = p.seed AND v.metric = s.metric
WHERE (s.agent IS NOT NULL OR s.step IS NOT NULL) AND abs(s.value) < 1e70;

CREATE VIEW _step_values AS
WITH by_run AS (
    SELECT cell, seed, metric, step, _mean(value) AS value FROM _inner_scores WHERE step IS NOT NULL
    GROUP BY cell, seed, sample, metric, step
)
SELECT cell, seed, metric, step, _mean(value) AS value FROM by_run GROUP BY cell, seed, metric, step;

CREATE MACRO _about_step(about, dropped) AS _note([
    nullif(about, ''), CASE WHEN dropped > 0 THEN 'Some runs have no score at this step, and the rest are no random sample.' END]);

-- The view `estimates` at each step. The intervals hold for each step alone.
CREATE VIEW step_estimates AS
WITH counted AS (
    SELECT cell, count(*) AS started FROM _started GROUP BY cell
), sorted AS (
    SELECT cell, metric, step, list_sort(_sample(value, seed)) AS sample, max(abs(value)) AS scale,
        count(*) AS used, median(value) AS median, min(value) AS min, max(value) AS max
    FROM _step_values GROUP BY cell, metric, step
), samples AS (
    SELECT s.*, m.position, t.started - s.used AS dropped, _about_step(m.about, dropped) AS about, look.alpha, look.z,
        if(m.is_share, 'Wilson', 't') AS method
    FROM sorted s JOIN _metrics m USING (metric) JOIN counted t USING (cell) CROSS JOIN _look look
)
SELECT e.step, f.* EXCLUDE (_cell), e.metric, e.n, e.dropped, e.mean, e.ci_low, e.ci_high, e.method, e.sd, e.median, e.min, e.max,
    _note([_about_sample(e.n, e.varies), e.about, e.look_note]) AS note, e.t_low, e.t_high
FROM _means('samples') e JOIN _levels f ON f._cell = e.cell
ORDER BY e.position, e.metric, _place(e.cell), e.step;

CREATE VIEW _step_paired AS
WITH scored AS MATERIALIZED (
    FROM _step_values
), sides AS MATERIALIZED (
    SELECT p.pair, p.baseline_cell, v.metric, v.step, v.seed, v.value FROM _pairs p JOIN scored v ON v.cell = p.level_cell
), sorted AS (
    SELECT a.pair, a.metric, a.step, _sample(a.value, a.seed) AS xs, _sample(b.value, a.seed) AS ys, count(*) AS used,
        max(greatest(abs(a.value), abs(b.value))) AS scale
    FROM sides a JOIN scored b ON b.cell = a.baseline_cell AND b.seed = a.seed AND b.metric = a.metric AND b.step = a.step
    GROUP BY a.pair, a.metric, a.step
)
SELECT p.*, s.metric, s.step, m.position AS metric_position, m.is_share AS is_rate, s.scale, look.alpha, look.z,
    s.xs, s.ys, [r[1] - r[2] FOR r IN list_zip(s.xs, s.ys)] AS sample,
    c.started - s.used AS dropped, c.planned - c.started AS pending, _about_step(m.about, dropped) AS about
FROM sorted s JOIN _pairs p USING (pair) JOIN _pair_counts c USING (pair) JOIN _metrics m USING (metric) CROSS JOIN _look look;

-- The view `contrasts` at each step. The intervals hold for each step alone, and Holm's adjustment covers all steps.
CREATE VIEW step_contrasts AS
SELECT c.step, c.metric, c.factor, c.level, c.baseline, f.* EXCLUDE (_cell, _axis, _across),
    c.n, c.dropped, c.diff, c.ci_low, c.ci_high, c.p, c.p_holm, c.method, c.pending, c.sd, c.level_mean, c.baseline_mean,
    c.unpaired_low, c.unpaired_high, c.reps_saved, c.skew, c.skewed, c.note, c.t_low, c.t_high
FROM _contrasted('_step_paired') c
JOIN _others f ON f._cell = c.level_cell AND f._axis = c.axis AND f._across = c.axis
ORDER BY c.metric_position, c.metric, c.pair, c.step;
