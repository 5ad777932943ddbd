-- Paired comparisons of two cells, and of two such comparisons.

-- All figures of a contrast, for rows like those of `_paired`.
CREATE MACRO _contrasted(paired) AS TABLE
WITH samples AS (
    SELECT *, CASE WHEN is_rate THEN 'Tango' ELSE 'paired t' END AS method FROM query_table(paired)
), arms AS (
    SELECT *, list_avg(xs) AS mx, list_avg(ys) AS my, list_var_samp(xs) AS vx, list_var_samp(ys) AS vy,
        list_sum(xs) AS sx, list_sum(ys) AS sy, (n - 1) * (vx + vy) ^ 2 / (vx ^ 2 + vy ^ 2) AS welch_df
    FROM _means('samples')
), unpaired AS (
    -- The same runs as if they were unmatched: Welch's interval, lengthened likewise, or Newcombe's for rates.
    SELECT *,
        CASE WHEN method = 'Tango' THEN NULL
            WHEN vx + vy > 0 THEN _t_critical(alpha, welch_df)
            WHEN n > 1 THEN 0 * alpha END AS welch_q,
        _skew(xs, mx, sqrt(vx + vy)) - _skew(ys, my, sqrt(vx + vy)) AS welch_skew,
        CASE WHEN method = 'Tango' AND n > 1 THEN wilson(sx, n, z := z) END AS wx,
        CASE WHEN method = 'Tango' AND n > 1 THEN wilson(sy, n, z := z) END AS wy
    FROM arms
), lengthened AS (
    SELECT *, t_interval(mean, sqrt((vx + vy) / n), if(varies, welch_skew, 0), n, welch_q) AS welch FROM unpaired
)
SELECT c.*, c.mean AS diff, c.mx AS level_mean, c.my AS baseline_mean,
    coalesce(c.welch.low, c.mean - sqrt((c.mx - c.wx.low) ^ 2 + (c.wy.high - c.my) ^ 2)) AS unpaired_low,
    coalesce(c.welch.high, c.mean + sqrt((c.wx.high - c.mx) ^ 2 + (c.my - c.wy.low) ^ 2)) AS unpaired_high,
    -- Where an arm never varies, matching saves exactly nothing, and what is left is rounding. Adding 0 turns -0 into 0.
    CASE WHEN c.varies THEN c.n * (round((c.vx + c.vy) / c.sd ^ 2 - 1, 9) + 0) END AS reps_saved,
    _is_skewed(c.skew) AS skewed, _note([_about_sample(c.n, c.varies), nullif(c.about, ''), c.look_note]) AS note
FROM _holm('lengthened') c;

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
