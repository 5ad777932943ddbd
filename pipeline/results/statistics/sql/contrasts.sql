-- Paired comparisons of two cells, and of two such comparisons.

-- The means of `xs` and `ys` as if their runs were unmatched: Welch's interval, or Newcombe's if `by_counts`. Welch's is
-- lengthened by the skewness of the difference of the two means.
CREATE MACRO _unmatched(arms) AS TABLE
WITH described AS (
    SELECT *, len(xs) AS nx, len(ys) AS ny, list_avg(xs) AS mx, list_avg(ys) AS my, list_var_samp(xs) AS vx, list_var_samp(ys) AS vy,
        sqrt(vx / nx + vy / ny) AS welch_se, welch_se ^ 4 / ((vx / nx) ^ 2 / (nx - 1) + (vy / ny) ^ 2 / (ny - 1)) AS welch_df
    FROM query_table(arms)
), shaped AS (
    SELECT *, CASE WHEN by_counts THEN NULL
            WHEN welch_se > 1e-13 * scale THEN _t_critical(alpha, welch_df)
            WHEN welch_se IS NOT NULL THEN 0 * alpha END AS welch_q,
        if(welch_q > 0, coalesce(_skew(xs, mx, welch_se), 0) / nx ^ 2 - coalesce(_skew(ys, my, welch_se), 0) / ny ^ 2, 0) AS welch_skew,
        CASE WHEN by_counts AND welch_se IS NOT NULL THEN wilson(round(mx * nx), nx, z := z) END AS wx,
        CASE WHEN by_counts AND welch_se IS NOT NULL THEN wilson(round(my * ny), ny, z := z) END AS wy
    FROM described
), lengthened AS (
    SELECT *, t_interval(mx - my, welch_se, welch_skew, 1, welch_q) AS welch FROM shaped
)
SELECT *, mx AS level_mean, my AS baseline_mean,
    coalesce(welch.low, mx - my - sqrt((mx - wx.low) ^ 2 + (wy.high - my) ^ 2)) AS unpaired_low,
    coalesce(welch.high, mx - my + sqrt((wx.high - mx) ^ 2 + (my - wy.low) ^ 2)) AS unpaired_high
FROM lengthened;

-- All figures of a contrast, for rows like those of `_paired`.
CREATE MACRO _contrasted(paired) AS TABLE
WITH samples AS (
    SELECT *, CASE WHEN is_rate THEN 'Tango' ELSE 'paired t' END AS method FROM query_table(paired)
), tested AS (
    SELECT *, method = 'Tango' AS by_counts FROM _means('samples')
), beside AS (
    FROM _unmatched('tested')
)
SELECT c.*, c.mean AS diff,
    -- Where an arm never varies, matching saves exactly nothing, and what is left is rounding. Adding 0 turns -0 into 0.
    CASE WHEN c.varies THEN c.n * (round((c.vx + c.vy) / c.sd ^ 2 - 1, 9) + 0) END AS reps_saved,
    _is_skewed(c.skew) AS skewed, _note([_about_sample(c.n, c.varies), nullif(c.about, ''), c.look_note]) AS note
FROM _holm('beside') c;

-- Each pair of levels of a factor, the others fixed: the paired difference, level minus baseline.
CREATE VIEW contrasts AS
SELECT c.metric, c.factor, c.level, c.baseline, f.* EXCLUDE (_cell, _axis, _across),
    c.n, c.dropped, c.diff, c.ci_low, c.ci_high, c.p, c.p_holm, c.method, c.pending, c.sd, c.level_mean, c.baseline_mean,
    c.unpaired_low, c.unpaired_high, c.reps_saved, c.skew, c.skewed, c.note, c.t_low, c.t_high
FROM _contrasted('_paired') c
JOIN _others f ON f._cell = c.level_cell AND f._axis = c.axis AND f._across = c.axis
ORDER BY c.metric_position, c.metric, c.pair;

-- Whether a contrast differs between two levels of another factor: per-seed differences of differences.
CREATE VIEW interactions AS
WITH quads AS (
    SELECT a.pair AS high_pair, b.pair AS low_pair, a.level_cell AS cell, a.axis, a.factor, a.level, a.baseline,
        q.axis AS across_axis, q.factor AS across, q.level AS across_level, q.baseline AS across_baseline
    FROM _pairs q
    JOIN _pairs a ON a.baseline_cell = q.level_cell AND a.axis < q.axis
    JOIN _pairs b ON b.baseline_cell = q.baseline_cell AND b.axis = a.axis AND b.position = a.position
), counted AS (
    SELECT q.high_pair, q.low_pair, count(*) FILTER (a.started OR b.started) AS started
    FROM quads q JOIN _pair_seeds a ON a.pair = q.high_pair
    JOIN _pair_seeds b ON b.pair = q.low_pair AND b.seed = a.seed
    GROUP BY ALL
), sorted AS (
    SELECT q.high_pair, q.low_pair, a.metric, list_sort(_sample((a.x - a.y) - (b.x - b.y), a.seed)) AS sample,
        count(*) AS used, max(greatest(abs(a.x), abs(a.y), abs(b.x), abs(b.y))) AS scale
    FROM quads q JOIN _matched a ON a.pair = q.high_pair
    JOIN _matched b ON b.pair = q.low_pair AND b.seed = a.seed AND b.metric = a.metric
    GROUP BY ALL
), samples AS (
    SELECT q.*, m.metric, m.position, m.is_rate, m.about, s.sample, s.scale, look.alpha, look.z,
        coalesce(c.started, 0) - coalesce(s.used, 0) AS dropped, 'paired t' AS method
    FROM quads q CROSS JOIN (FROM _metrics WHERE shown) m CROSS JOIN _look look
    LEFT JOIN counted c ON c.high_pair = q.high_pair AND c.low_pair = q.low_pair
    LEFT JOIN sorted s ON s.high_pair = q.high_pair AND s.low_pair = q.low_pair AND s.metric = m.metric
), tested AS (
    FROM _means('samples')
)
SELECT i.metric, i.factor, i.level, i.baseline, i.across, i.across_level, i.across_baseline,
    f.* EXCLUDE (_cell, _axis, _across),
    i.n, i.dropped, i.mean AS diff, i.ci_low, i.ci_high, i.p, i.p_holm, i.method,
    _note([_about_sample(i.n, i.varies), _about_rate(i.is_rate), nullif(i.about, ''), i.look_note]) AS note,
    i.t_low, i.t_high
FROM _holm('tested') i JOIN _others f ON f._cell = i.cell AND f._axis = i.axis AND f._across = i.across_axis
ORDER BY i.position, i.metric, i.axis, i.across_axis, i.low_pair, i.high_pair;
