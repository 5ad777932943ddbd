-- For runs that are not matched, each of which has a seed of its own. These replace the definitions of their names.

CREATE MACRO _unit() AS 'run';

CREATE VIEW _paired AS
WITH arms AS (
    SELECT cell, metric, _sample(value, seed) AS sample, count(*) AS used, max(abs(value)) AS scale FROM _values GROUP BY cell, metric
), counted AS (
    SELECT cell, count(*) AS started FROM _started GROUP BY cell
)
SELECT p.*, m.metric, m.position AS metric_position, m.is_rate, m.about, greatest(x.scale, y.scale) AS scale, look.alpha, look.z,
    x.sample AS xs, y.sample AS ys, NULL::DOUBLE[] AS sample, 0 AS pending,
    coalesce(a.started, 0) + coalesce(b.started, 0) - coalesce(x.used, 0) - coalesce(y.used, 0) AS dropped
FROM _pairs p CROSS JOIN (FROM _metrics WHERE shown) m CROSS JOIN _look look
LEFT JOIN arms x ON x.cell = p.level_cell AND x.metric = m.metric
LEFT JOIN arms y ON y.cell = p.baseline_cell AND y.metric = m.metric
LEFT JOIN counted a ON a.cell = p.level_cell LEFT JOIN counted b ON b.cell = p.baseline_cell;

CREATE VIEW _step_paired AS
WITH arms AS (
    SELECT cell, metric, step, _sample(value, seed) AS sample, count(*) AS used, max(abs(value)) AS scale
    FROM _step_values GROUP BY cell, metric, step
), counted AS (
    SELECT cell, count(*) AS started FROM _started GROUP BY cell
)
SELECT p.*, x.metric, x.step, m.position AS metric_position, m.is_share AS is_rate, greatest(x.scale, y.scale) AS scale,
    look.alpha, look.z, x.sample AS xs, y.sample AS ys, 0 AS pending, a.started + b.started - x.used - y.used AS dropped,
    _about_step(m.about, dropped) AS about
FROM _pairs p JOIN arms x ON x.cell = p.level_cell
JOIN arms y ON y.cell = p.baseline_cell AND y.metric = x.metric AND y.step = x.step
JOIN counted a ON a.cell = p.level_cell JOIN counted b ON b.cell = p.baseline_cell
JOIN _metrics m ON m.metric = x.metric CROSS JOIN _look look;

-- `n` counts the runs of both cells. A rate's p is that of Pearson's chi-squared test, with a t of 1e7 degrees as the normal.
CREATE MACRO _contrasted(paired) AS TABLE
WITH samples AS (
    SELECT *, is_rate AND NOT _has_fractions(xs) AND NOT _has_fractions(ys) AS by_counts FROM query_table(paired)
), described AS (
    SELECT *, coalesce(nx + ny, 0) AS n, mx - my AS diff, welch_se > 1e-13 * scale AS varies, (mx * nx + my * ny) / (nx + ny) AS pooled
    FROM _unmatched('samples')
), studentised AS (
    SELECT *, if(by_counts, 1e7, welch_df) AS df,
        CASE WHEN by_counts AND welch_se IS NOT NULL THEN abs(diff) / nullif(sqrt(pooled * (1 - pooled) * (1 / nx + 1 / ny)), 0)
            WHEN varies THEN _t_reaching_zero(diff, welch_se, welch_skew, 1) END AS t
    FROM described
), tested AS (
    SELECT *, _t_p(t, df) AS p FROM studentised
)
SELECT * REPLACE (NULL::DOUBLE AS unpaired_low, NULL::DOUBLE AS unpaired_high),
    unpaired_low AS ci_low, unpaired_high AS ci_high, if(by_counts, 'Newcombe', 'Welch') AS method,
    diff - welch_q * welch_se AS t_low, diff + welch_q * welch_se AS t_high,
    CASE WHEN varies THEN sqrt((vx + vy) / 2) WHEN NOT varies THEN 0 END AS sd, NULL::DOUBLE AS reps_saved,
    CASE WHEN NOT by_counts THEN welch_skew * sqrt(least(nx, ny)) END AS skew, _is_skewed(skew) AS skewed,
    _note([if(n > 0 AND least(nx, ny) = 1, 'Only one run in a cell.', _about_sample(n, varies)), nullif(about, '')]) AS note
FROM _holm('tested');

-- The comparisons of `contrasts` as ratios: the level's mean over the baseline's.
CREATE VIEW ratios AS
WITH ratio_of_means AS (
    SELECT *, list_avg(xs) / nullif(list_avg(ys), 0) AS ratio, list_avg(ys) AS below, list_var_samp(ys) / len(ys) AS its_variance FROM _paired
), scaled AS (
    -- Fieller's set takes its critical value and its lengthening from Welch's interval of x - ratio * y.
    SELECT * REPLACE ([ratio * y FOR y IN ys] AS ys), false AS by_counts FROM ratio_of_means
), quadratic AS (
    SELECT *, below ^ 2 - welch_q ^ 2 * its_variance AS a, mx * below AS b, mx ^ 2 - welch_q ^ 2 * vx / nx AS c,
        sqrt(greatest(0, b * b - a * c)) AS root, welch_se / abs(below) AS se, sign(below) * welch_skew AS skew,
        CASE WHEN a > 0 AND welch_q > 0 THEN (b - root) / a END AS t_low, CASE WHEN a > 0 AND welch_q > 0 THEN (b + root) / a END AS t_high
    FROM _unmatched('scaled')
)
SELECT r.metric, r.factor, r.level, r.baseline, f.* EXCLUDE (_cell, _axis, _across), coalesce(r.nx + r.ny, 0) AS n, r.dropped, r.ratio,
    r.t_low - r.se * _lengthening(r.welch_q, -r.skew, 1) AS ci_low, r.t_high + r.se * _lengthening(r.welch_q, r.skew, 1) AS ci_high,
    CASE WHEN r.a < 0 AND r.root > 0 THEN (r.b + r.root) / r.a END AS gap_low,
    CASE WHEN r.a < 0 AND r.root > 0 THEN (r.b - r.root) / r.a END AS gap_high, 'Fieller' AS method,
    _note([if(r.a <= 0 OR r.below = 0, 'Unbounded: the denominator cannot be told from zero.', _about_sample(n, r.welch_q > 0)),
        _about_rate(r.is_rate), nullif(r.about, '')]) AS note, r.t_low, r.t_high
FROM quadratic r JOIN _others f ON f._cell = r.level_cell AND f._axis = r.axis AND f._across = r.axis
ORDER BY r.metric_position, r.metric, r.pair;
