-- With items, a repetition is an item, and its value in a cell is the mean of its samples there.
-- The first four views replace those of pairs.sql. The first sample's run ID stands for them all.

CREATE VIEW _repetitions AS SELECT cell, seed, run_id FROM _kept WHERE sample = 0;

CREATE VIEW _seeds AS SELECT seed, item, category FROM items;

-- An item is pending until all its samples have ended, since short answers end first.
CREATE VIEW _started AS
SELECT r.* FROM _repetitions r SEMI JOIN (
    SELECT cell, seed FROM _planned WHERE turn <= (SELECT upto FROM _look)
    GROUP BY ALL HAVING bool_and(run_id IN (SELECT run_id FROM _committed))
) USING (cell, seed);

-- A failed or paused sample loses its item: long and odd answers fail first, so the rest would be no fair mean.
CREATE VIEW _values AS
WITH broken AS (
    SELECT p.cell, p.seed FROM _planned p JOIN _stored_runs r USING (run_id) WHERE r.status <> 'complete'
)
SELECT r.cell, r.seed, r.run_id, m.metric, list_avg(list(m.value ORDER BY p.sample)) AS value, count(*) AS samples
FROM _run_metrics m JOIN _planned p USING (run_id)
JOIN (FROM _started ANTI JOIN broken USING (cell, seed)) r ON r.cell = p.cell AND r.seed = p.seed
WHERE abs(m.value) < 1e70 GROUP BY r.cell, r.seed, r.run_id, m.metric;

-- Each metric for each item in each cell, as the mean of the item's samples.
CREATE VIEW item_results AS
SELECT u.*, f.* EXCLUDE (_cell), v.metric, v.value, v.samples
FROM _values v JOIN _names u ON u.seed = v.seed JOIN _levels f ON f._cell = v.cell
ORDER BY v.metric, v.seed, _place(v.cell);

-- The view `estimates`, for each category of items.
CREATE VIEW category_estimates AS
WITH sorted AS (
    SELECT u.category, v.cell, v.metric, list_sort(_sample(v.value, v.seed)) AS sample, max(abs(v.value)) AS scale
    FROM _values v JOIN _names u ON u.seed = v.seed GROUP BY ALL
), samples AS (
    SELECT s.*, m.position, m.about, look.alpha, look.z, if(m.is_rate, 'Wilson', 't') AS method
    FROM sorted s JOIN _metrics m USING (metric) CROSS JOIN _look look
)
SELECT e.category, f.* EXCLUDE (_cell), e.metric, e.n, e.mean, e.ci_low, e.ci_high, e.method,
    _note([_about_sample(e.n, e.varies), nullif(e.about, ''), e.look_note]) AS note, e.t_low, e.t_high
FROM _means('samples') e JOIN _levels f ON f._cell = e.cell
ORDER BY e.position, e.metric, e.category, _place(e.cell);

-- The view `contrasts`, for each category of items. Holm's adjustment covers all categories of a metric.
CREATE VIEW category_contrasts AS
WITH sorted AS (
    SELECT u.category, d.pair, d.metric, _sample(d.x - d.y, d.seed) AS sample,
        max(greatest(abs(d.x), abs(d.y))) AS scale
    FROM _matched d JOIN _names u ON u.seed = d.seed GROUP BY ALL
), samples AS (
    SELECT s.*, m.position, m.about, look.alpha, look.z, if(m.is_rate, 'Tango', 'paired t') AS method
    FROM sorted s JOIN _metrics m USING (metric) CROSS JOIN _look look
), tested AS (
    FROM _means('samples')
)
SELECT c.category, c.metric, p.factor, p.level, p.baseline, f.* EXCLUDE (_cell, _axis, _across),
    c.n, c.mean AS diff, c.ci_low, c.ci_high, c.p, c.p_holm, c.method,
    _note([_about_sample(c.n, c.varies), nullif(c.about, ''), c.look_note]) AS note, c.t_low, c.t_high
FROM _holm('tested') c JOIN _pairs p ON p.pair = c.pair
JOIN _others f ON f._cell = p.level_cell AND f._axis = p.axis AND f._across = p.axis
ORDER BY c.position, c.metric, c.pair, c.category;
