-- Ratios of means, with Fieller's intervals.

-- The comparisons of `contrasts` as ratios: the level's mean over the baseline's.
CREATE VIEW ratios AS
SELECT r.metric, r.factor, r.level, r.baseline, f.* EXCLUDE (_cell, _axis, _across),
    r.n, r.dropped, r.ratio, r.ci_low, r.ci_high, r.gap_low, r.gap_high, 'Fieller' AS method,
    _note([coalesce(r.no_limits, _about_sample(r.n, r.varies)), _about_rate(r.is_rate),
        nullif(r.about, ''), look.look_note]) AS note, r.t_low, r.t_high
FROM _fieller('_paired') r CROSS JOIN _look look
JOIN _others f ON f._cell = r.level_cell AND f._axis = r.axis AND f._across = r.axis
ORDER BY r.metric_position, r.metric, r.pair;

-- The study's `ratios`: in each cell, one metric's mean over another's.
CREATE VIEW cell_ratios AS
WITH counted AS (
    SELECT cell, count(*) AS started FROM _started GROUP BY cell
), sorted AS (
    SELECT q.position, x.cell, _sample(x.value, x.seed) AS xs, _sample(y.value, x.seed) AS ys, count(*) AS used
    FROM _quotients q JOIN _values x ON x.metric = q.numerator
    JOIN _values y ON y.metric = q.denominator AND y.run_id = x.run_id
    GROUP BY ALL
), described AS (
    SELECT q.position, bool_or(m.is_rate) AS is_rate, max(m.about) AS about
    FROM _quotients q LEFT JOIN _metrics m ON m.metric IN (q.numerator, q.denominator) GROUP BY q.position
), samples AS (
    SELECT q.*, d.is_rate, d.about, c.cell, s.xs, s.ys, coalesce(t.started, 0) - coalesce(s.used, 0) AS dropped,
        look.alpha, look.look_note
    FROM _quotients q JOIN described d USING (position) CROSS JOIN _cells c CROSS JOIN _look look
    LEFT JOIN counted t ON t.cell = c.cell
    LEFT JOIN sorted s ON s.position = q.position AND s.cell = c.cell
)
SELECT r.name, r.numerator, r.denominator, f.* EXCLUDE (_cell),
    r.n, r.dropped, r.ratio, r.ci_low, r.ci_high, r.gap_low, r.gap_high, 'Fieller' AS method,
    _note([coalesce(r.no_limits, _about_sample(r.n, r.varies)), _about_rate(r.is_rate),
        nullif(r.about, ''), r.look_note]) AS note, r.t_low, r.t_high
FROM _fieller('samples') r JOIN _levels f ON f._cell = r.cell
ORDER BY r.position, _place(r.cell);
