-- For runs that are not matched, this replaces the view of correction.sql. Each cell's mean is corrected by its own labels,
-- and the two are compared as by Welch.

CREATE VIEW _corrected_pairs AS
WITH terms AS (
    SELECT {'cell': cell, 'metric': metric} AS comparison, 1 AS term, cell, metric, 1 AS weight, false AS is_ratio, look.alpha
    FROM _cells, _judged, _look look
), means AS MATERIALIZED (
    SELECT *, coalesce(skew, 0) * se ^ 3 / sqrt(df + 1) AS third_moment FROM _corrected('terms')
), sides AS (
    SELECT {'pair': p.pair, 'metric': x.comparison.metric} AS comparison, x.n + y.n AS n, x.labelled + y.labelled AS labelled,
        x.is_corrected AND y.is_corrected AS is_corrected, [x.centre, y.centre] AS means, x.centre - y.centre AS centre,
        sqrt((x.sd ^ 2 + y.sd ^ 2) / 2) AS sd, sqrt(x.se ^ 2 + y.se ^ 2) AS spread, look.alpha,
        spread ^ 4 / (x.se ^ 4 / x.df + y.se ^ 4 / y.df) AS degrees, (x.third_moment - y.third_moment) / spread ^ 3 AS lean,
        lean * sqrt(least(x.df, y.df) + 1) AS skew,
        replace(replace(_about_judge(x.labels + y.labels, least(x.labelled, y.labelled), least(x.repetitions, y.repetitions),
            coalesce(x.missing, 0) + coalesce(y.missing, 0), greatest(x.last_turn, y.last_turn)),
            ' repetitions', ' runs of each cell'), ' repetition', ' run of each cell') AS judge_note
    FROM _pairs p JOIN means x ON x.comparison.cell = p.level_cell
    JOIN means y ON y.comparison.cell = p.baseline_cell AND y.comparison.metric = x.comparison.metric CROSS JOIN _look look
), critical AS (
    SELECT *, _t_critical(alpha, degrees) AS q, _t_reaching_zero(centre, spread, lean, 1) AS t FROM sides
), studentised AS (
    SELECT *, t_interval(centre, spread, lean, 1, q) AS limits FROM critical
)
SELECT *, limits.low AS ci_low, limits.high AS ci_high, centre - q * spread AS t_low, centre + q * spread AS t_high,
    _t_p(t, degrees) AS nominal_p
FROM studentised;
